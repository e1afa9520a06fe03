"""Lines in, one row per line out: a request, a reject with its reason, or a skipped line."""

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.client import with_client
from crawlwall.logs.columns import before, present
from crawlwall.logs.formats.base import FIELDS, Format
from crawlwall.model.addresses import Shield
from crawlwall.model.lines import Reason

DEFAULT_SITE = "default"

REQUEST_FIELDS = (
    "source",
    "line",
    "time",
    "site",
    "client",
    "host",
    "method",
    "target",
    "protocol",
    "status",
    "bytes",
    "referer",
    "user_agent",
    "request_id",
    "server",
    "connections",
    "action",
    "duration_ms",
    "response_type",
    "browser_headers",
    "shield",
)
"""What users see of a request, in `parse` and in stored requests alike."""

_RAW = ("cookie", "content_type", "body", "headers", "plain")
_ORIGIN = r"^[A-Za-z][A-Za-z0-9+.-]{0,15}://[^/?#]*+/?"
_HOST = r"^(?:([a-z0-9_.-]{1,253}?)\.?|\[([0-9a-f:.]{2,45})\])(?::[0-9]{1,5})?\z"


def parse(
    lines: DataFrame,
    log_format: Format,
    *,
    trusted_proxies: Sequence[str] = (),
    site: str | None = None,
    headers: tuple[str, ...] = (),
) -> DataFrame:
    """Takes `source`, `line`, `text`, `too_long` and perhaps `plain` (see `plain_lines`).

    A row is skipped when `skip` is true, else a reject when it has a `reason`, else a request.
    Only rejects keep their `text`. `trusted_proxies` are canonical ranges.
    Nothing is masked yet. A filter placed straight on the result makes Spark repeat the parsing
    inside the condition, so write or cache it first.
    """
    if "plain" not in lines.columns:
        lines = lines.withColumn("plain", F.lit(False))
    frame, found = log_format.read(lines, headers)
    frame = frame.select(
        "source",
        "line",
        "text",
        "too_long",
        "plain",
        *carried(lines),
        *(found.get(name, F.lit(None)).cast(kind).alias(name) for name, kind in FIELDS.items()),
    )
    texts = [name for name in found if FIELDS[name] == "string" and name != "reason"]
    frame = frame.withColumns({name: present(F.col(name)) for name in texts})
    frame = with_client(frame, trusted_proxies).withColumns(
        {
            "time": _on_calendar(F.col("time")),
            "host": _host(F.col("host")),
            "target": _origin_form(F.col("target")),
        }
    )
    too_long = F.col("too_long")
    reason = F.coalesce(
        F.when(too_long, Reason.TOO_LONG.value),
        F.col("reason"),
        F.when(F.col("time").isNull(), Reason.BAD_TIME.value),
        F.when(F.col("client").isNull(), Reason.BAD_CLIENT.value),
    )
    blank = F.col("time").isNull() & F.col("text").rlike(r"^[\s\x1a]*+\z")
    knows_referer = F.lit("referer" in log_format.provides)
    frame = frame.withColumns(
        {
            "site": F.lit(site) if site else F.coalesce("site", "host", F.lit(DEFAULT_SITE)),
            "shield": F.when(F.col("exempt"), Shield.EXEMPT.value).otherwise(F.col("shield")),
            "direct": F.when(knows_referer, F.col("referer").isNull()),
            "reason": reason,
            "skip": ~too_long & (blank | F.coalesce(F.col("skip"), F.lit(False))),
        }
    )
    text = F.when(F.col("reason").isNotNull(), F.make_valid_utf8("text")).alias("text")
    working = ("client_key", "address", "direct", *_RAW, *carried(lines))
    return frame.select(*REQUEST_FIELDS, *working, text, "reason", "skip")


def carried(lines: DataFrame) -> list[str]:
    """A line's `origin`, if it has one, goes through parsing and cleaning untouched."""
    return ["origin"] if "origin" in lines.columns else []


def _on_calendar(time: Column) -> Column:
    """Roughly the years 1000 to 9000, which every reader of the results can hold."""
    return F.when(F.unix_seconds(time).between(-30 * 10**9, 221 * 10**9), time)


def _origin_form(target: Column) -> Column:
    """`http://host/page` asks for `/page`. Its host is only the visitor's claim, so it goes."""
    return F.when(target.startswith("/"), target).otherwise(F.regexp_replace(target, _ORIGIN, "/"))


def _host(host: Column) -> Column:
    """Lower case without the port; null for what is no host name, and for nginx's catch-all."""
    name = F.lower(host)
    bare = F.when(name.contains("["), F.regexp_extract(name, _HOST, 2)).otherwise(
        F.rtrim(before(name, ":"), F.lit("."))
    )
    return F.when(name.rlike(_HOST) & (name != "_"), bare)
