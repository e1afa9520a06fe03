"""How a table's files are written."""

from pyspark.sql import DataFrame

from crawlwall.lake.tables import FORMAT

FORMAT_KEY = "crawlwall.format"

_PROPERTIES = {
    FORMAT_KEY: str(FORMAT),
    "format-version": "2",
    "write.wap.enabled": "true",
    # Rows are written as they were read. A shuffle would gather a day's rows in one task.
    "write.distribution-mode": "none",
    "write.parquet.compression-codec": "zstd",
    "write.parquet.compression-level": "1",
    "write.parquet.row-group-size-bytes": str(32 * 2**20),
    "write.target-file-size-bytes": str(256 * 2**20),
    "write.metadata.delete-after-commit.enabled": "true",
    "write.metadata.previous-versions-max": "20",
}
# Looking these up in a dictionary is a third of the work of writing, and saves a fifth of the size.
_LONG_OR_VARIED = frozenset(
    {
        *("time", "request_id", "fingerprint", "offset", "client", "client_key", "session"),
        *("target", "path", "referer", "user_agent", "browser_headers"),
    }
)


def table_properties(empty: DataFrame) -> dict[str, str]:
    """Minimums and maximums of text are costly, and would copy visitors' values into metadata."""
    texts = [name for name, kind in empty.dtypes if kind == "string"]
    as_they_are = sorted(_LONG_OR_VARIED.intersection(empty.columns))
    return {
        **_PROPERTIES,
        **{f"write.parquet.stats-enabled.column.{name}": "false" for name in texts},
        **{f"write.metadata.metrics.column.{name}": "none" for name in texts},
        **{f"write.parquet.dict-encoding-enabled.column.{name}": "false" for name in as_they_are},
    }
