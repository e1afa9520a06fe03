"""The page that a target names, however it is spelled."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.columns import before, percent_decoded


def with_path(requests: DataFrame) -> DataFrame:
    """Add `path`: decoded, without `;parameters`, repeated slashes, `.` and `..`."""
    raw = F.col("path")
    disguised = F.lit(False)
    for mark in ("%", "//", "/.", ";", "#"):
        disguised |= raw.contains(mark)
    return requests.withColumn("path", before(F.col("target"), "?")).withColumn(
        "path", F.when(disguised & raw.startswith("/"), _resolved(raw)).otherwise(raw)
    )


def has_one_path() -> Column:
    """False for a target that is one page to nginx and another to Tomcat.

    Examples are `/a.css;%2f..%2fsearch` and `/search.php/..;/a.css`. No filter or exemption may go
    by either reading.
    """
    target = F.col("target")
    twofold = target.contains(";") & target.rlike(r"(?i)^[^?;]*+;[^?]*%2f|^[^?]*(?:\.|%2e);")
    return ~F.coalesce(twofold, F.lit(False))


def _resolved(raw: Column) -> Column:
    decoded = percent_decoded(F.regexp_replace(before(raw, "#"), ";[^/]*+", ""))
    closed = F.regexp_replace(decoded, r"(?<=/\.|/\.\.)\z", "/")
    segments = F.split(F.regexp_replace(closed, "/++", "/").substr(2, 2**30), "/")

    def prepend(so_far: Column, segment: Column) -> Column:
        climbs, path = so_far["climbs"], so_far["path"]
        return (
            F.when(segment == ".", so_far)
            .when(segment == "..", _state(climbs + 1, path))
            .when(climbs > 0, _state(climbs - 1, path))
            .otherwise(_state(climbs, F.concat(F.lit("/"), segment, path)))
        )

    return F.aggregate(F.reverse(segments), _state(F.lit(0), F.lit("")), prepend)["path"]


def _state(climbs: Column, path: Column) -> Column:
    return F.struct(climbs.alias("climbs"), path.alias("path"))
