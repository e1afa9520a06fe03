"""What nginx's and Apache's text logs share: the time, the request line and the escapes."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import after_last, before, swap

_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
_REQUEST = r"(?s)^([A-Za-z_-]{1,32}) (.*?)(?: (HTTP/[0-9.]{1,5}))?\z"
_ESCAPED_QUOTE = "22|5[Cc]"
_ESCAPED_HIGH_BYTE = "[89A-Fa-f][0-9A-Fa-f]"

TIME_SHAPE = r"\d\d/[A-Za-z]{3}/\d{4}:\d\d:\d\d:\d\d(?:\.\d{1,9})? [+-]\d\d:?\d\d"
"""For recognising a format. Python and Java read it alike."""


def with_time(frame: DataFrame, text: Column) -> tuple[DataFrame, Column]:
    """Read `10/Oct/2000:13:55:36 -0700`; null when it is no such time.

    The usual width is done by arithmetic, which takes half the time of Spark's pattern parser.
    """
    stamp = F.col("_stamp")
    month = F.instr(F.lit(_MONTHS + " "), F.concat(stamp.substr(4, 3), F.lit(" ")))
    frame = frame.withColumn("_stamp", text).withColumns(
        {
            "_month": month,
            "_clock": swap(stamp.substr(12, 9), ":", "").try_cast("int"),
            "_zone": stamp.substr(21, 6).try_cast("int"),
        }
    )
    month, clock, zone = F.col("_month"), F.col("_clock"), F.col("_zone")
    month_number = F.get(F.lit([f"-{n}-" for n in range(1, 13)]), F.shiftright(month - 1, 2))
    day = F.concat(stamp.substr(8, 4), month_number, stamp.substr(1, 2)).try_cast("date")
    usual = (
        (F.octet_length(stamp) == 26)
        & clock.between(0, 235959)
        & (clock % 10000 < 6000)
        & (clock % 100 < 60)
        & zone.between(-1800, 1800)
        & (zone % 100).between(-59, 59)
        & stamp.substr(21, 2).isin(" +", " -")
    )
    seconds = (
        F.unix_date(day).cast("bigint") * 86400
        + (clock / 10000).cast("int") * 3600
        + (clock % 10000 / 100).cast("int") * 60
        + clock % 100
        - (zone / 100).cast("int") * 3600
        - zone % 100 * 60
    )
    other = F.try_to_timestamp(stamp, F.lit("d/MMM/yyyy:HH:mm:ss[.SSSSSSSSS] [XXX][XX]"))
    unusual = F.when(stamp.rlike(f"^{TIME_SHAPE}$"), other)
    return frame, F.coalesce(F.when(usual, F.timestamp_seconds(seconds)), unusual)


def with_request(frame: DataFrame, line: Column) -> tuple[DataFrame, dict[str, Column]]:
    """`method`, `target` and `protocol`, still escaped. All are null when it is not HTTP."""
    request = F.col("_request")
    words = {
        "method": before(request, " "),
        "target": after_last(F.substring_index(request, " ", 2), " "),
        "protocol": after_last(request, " "),
    }
    method, target, protocol = (F.col(f"_word_{name}") for name in words)
    lengths = F.octet_length(method) + F.octet_length(target) + F.octet_length(protocol)
    usual = (
        (lengths + 2 == F.octet_length(request))
        & method.isin("GET", "POST", "HEAD")
        & protocol.isin("HTTP/1.1", "HTTP/2.0", "HTTP/1.0", "HTTP/3.0")
        & target.startswith("/")
    )
    frame = frame.withColumn("_request", line)
    frame = frame.withColumns({f"_word_{name}": word for name, word in words.items()})
    return frame.withColumn("_usual_request", usual), {
        name: F.when(F.col("_usual_request"), F.col(f"_word_{name}")).otherwise(
            F.trim(F.regexp_extract(request, _REQUEST, group))
        )
        for group, name in enumerate(words, start=1)
    }


def hex_escaped(line: Column) -> Column:
    r"""Respell Apache's `\\` and `\"` as nginx does, so that every quote left is a delimiter."""
    respelled = swap(swap(line, "\\\\", r"\x5C"), '\\"', r"\x22")
    return F.when(line.contains("\\"), respelled).otherwise(line)


def unescaped(text: Column) -> Column:
    r"""Undo `\xNN` for quotes, backslashes and UTF-8. Other bytes are safer left spelled out."""

    def decoded(byte: str) -> Column:
        protected = swap(swap(text, "%", "%25"), "+", "%2B")
        return F.url_decode(F.regexp_replace(protected, rf"\\x({byte})", "%$1"))

    fully = decoded(f"{_ESCAPED_QUOTE}|{_ESCAPED_HIGH_BYTE}")
    return (
        F.when(~text.contains("\\"), text)
        .when(fully.contains("\ufffd"), decoded(_ESCAPED_QUOTE))
        .otherwise(fully)
    )
