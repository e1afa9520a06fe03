"""Lines in, one row per line out: a request, a reject with its reason, or a skipped line."""

import re
from collections.abc import Sequence
from functools import partial

import polars as pl
import pyarrow as pa

from crawlwall.logs.client import clients
from crawlwall.logs.columns import amended, by_value, cases, first_of, only, present
from crawlwall.logs.formats.base import FIELDS, Format
from crawlwall.model.addresses import Shield
from crawlwall.model.lines import Reason

DEFAULT_SITE = "default"

REQUEST = pa.schema(
    {
        "source": pa.string(),
        "line": pa.int64(),
        "time": pa.timestamp("us", "UTC"),
        **dict.fromkeys(("site", "client", "host", "method", "target", "protocol"), pa.string()),
        "status": pa.int32(),
        "bytes": pa.int64(),
        **dict.fromkeys(("referer", "user_agent", "request_id", "server"), pa.string()),
        "connections": pa.int32(),
        "action": pa.string(),
        "duration_ms": pa.int32(),
        **dict.fromkeys(("response_type", "browser_headers", "shield"), pa.string()),
    }
)
"""What users see of a request, in `parse` and in stored requests alike."""

_ORIGIN = re.compile(r"^[A-Za-z][A-Za-z0-9+.-]{0,15}://[^/?#]*+/?")
_HOST = re.compile(r"(?:([a-z0-9_.-]{1,253}?)\.?|\[([0-9a-f:.]{2,45})\])(?::[0-9]{1,5})?")


def parse(
    lines: pl.DataFrame,
    log_format: Format,
    *,
    trusted_proxies: Sequence[str] = (),
    site: str | None = None,
    headers: tuple[str, ...] = (),
) -> pl.DataFrame:
    """To `source`, `line`, `text` and `too_long`, add each of `REQUEST` and of a format's fields.

    A row is skipped when `skip` is true, else a reject when it has a `reason`, else a request.
    Only rejects keep their `text`. `trusted_proxies` are canonical ranges. Nothing is masked yet.
    """
    found = dict(log_format.read(lines["text"], headers))
    text, too_long = found.pop("text", lines["text"]), lines["too_long"]
    field = {name: pl.Series(dtype=kind).clear(len(lines)) for name, kind in FIELDS.items()}
    field |= {n: present(each) if each.dtype == pl.String else each for n, each in found.items()}
    who = clients(field.pop("peer"), field.pop("forwarded"), trusted_proxies)
    time, target = _on_calendar(field["time"]), field["target"]
    host = by_value(field["host"], _host)
    reason = first_of(
        cases((too_long, Reason.TOO_LONG)),
        field["reason"],
        cases((time.is_null(), Reason.BAD_TIME), (who["client"].is_null(), Reason.BAD_CLIENT)),
    )
    blank = only(time.is_null(), text).str.strip_chars(" \t\n\v\f\r\x1a") == ""
    exempt = cases((field.pop("exempt"), Shield.EXEMPT))
    direct = field["referer"].is_null()
    return lines.with_columns(**field, **who.to_dict()).with_columns(
        time=time,
        host=host,
        # `http://host/page` asks for `/page`. Its host is only the visitor's claim, so it goes.
        target=amended(target, ~target.str.starts_with("/"), partial(_ORIGIN.sub, "/")),
        site=pl.lit(site) if site else pl.coalesce("site", host, pl.lit(DEFAULT_SITE)),
        shield=exempt.fill_null(who["shield"]),
        direct=direct if "referer" in log_format.provides else direct.clear(len(lines)),
        reason=reason,
        skip=~too_long & (blank | field["skip"]).fill_null(False),
        text=only(reason.is_not_null(), text),
    )


def _on_calendar(time: pl.Series) -> pl.Series:
    """Roughly the years 1000 to 9000, which every reader of the results can hold."""
    return only(time.dt.epoch("s").is_between(-30 * 10**9, 221 * 10**9), time)


def _host(host: str) -> str | None:
    """Lower case without the port; null for what is no host name, and for nginx's catch-all."""
    parts = _HOST.fullmatch(host.lower())
    return (parts[2] or parts[1].rstrip(".")) if parts and host != "_" else None
