"""A user's own query over the lake."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from pyspark.errors import AnalysisException
from pyspark.logger import PySparkLogger
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, DataType, MapType, NumericType, StructType, TimestampType

from crawlwall.lake.catalog import CATALOG, NAMESPACE
from crawlwall.lake.lake import Lake, open_lake
from crawlwall.lake.tables import TABLES
from crawlwall.model.errors import UsageError
from crawlwall.reports.csv_cells import as_cells, iso_time
from crawlwall.settings import Settings
from crawlwall_jobs.session import spark_session


@contextmanager
def answered(query: str, settings: Settings, master: str | None) -> Iterator[DataFrame]:
    with (
        spark_session(settings, master, connectors=True) as spark,
        open_lake(spark, settings) as lake,
    ):
        yield answer(lake, query)


def answer(lake: Lake, query: str) -> DataFrame:
    """Spark runs any other statement as soon as it has parsed it, so those are refused first."""
    # It would print the Java stack trace of each mistake in a query.
    PySparkLogger.getLogger("SQLQueryContextLogger").disabled = True
    for table in TABLES:
        if table.name in query.lower():
            lake.name(table)
    query = query.strip().rstrip(";")
    try:
        lake.spark._jsparkSession.sessionState().sqlParser().parseQuery(query)
        lake.spark.sql(f"USE {CATALOG}.{NAMESPACE}")
        return lake.spark.sql(query)
    except AnalysisException as error:
        cause = str(error).strip().split("\n")[0].partition(" SQLSTATE")[0]
        tables = ", ".join(table.name for table in TABLES)
        raise UsageError(f"{cause}\nGive one SELECT over the tables {tables}.") from None


def as_text(frame: DataFrame) -> DataFrame:
    numbered = _flat(frame)
    cells = (
        iso_time(F.col(name)) if kind == "timestamp" else F.col(name).cast("string")
        for name, kind in numbered.dtypes
    )
    return numbered.select(*cells)


def print_csv(frame: DataFrame, output: BinaryIO) -> None:
    """Through the driver, a part at a time, since a cluster's workers may share no disk with it."""
    text = io.TextIOWrapper(output, "utf-8", newline="")
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(frame.columns)
    writer.writerows(as_cells(_flat(frame)).toLocalIterator(prefetchPartitions=True))
    text.detach()


def _flat(frame: DataFrame) -> DataFrame:
    """With names of its own, since a query's may repeat or hold dots."""
    numbered = frame.toDF(*(f"c{n}" for n in range(len(frame.columns))))
    return numbered.select([_cell(f.name, f.dataType).alias(f.name) for f in numbered.schema])


def _cell(name: str, kind: DataType) -> Column:
    if isinstance(kind, ArrayType | MapType | StructType):
        return F.to_json(name)
    if isinstance(kind, NumericType | TimestampType):
        return F.col(name)
    return F.col(name).cast("string")
