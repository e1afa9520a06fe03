"""Reading and writing local Parquet folders and single text files."""

import shutil
import tempfile
from pathlib import Path
from typing import BinaryIO

from pyspark.sql import DataFrame, DataFrameWriter, SparkSession
from pyspark.sql.types import StructType

from crawlwall.reports.csv_cells import as_cells


def read_parquet(spark: SparkSession, schema: StructType | str, *folders: Path) -> DataFrame:
    """With the schema given, Spark runs no job to find it, and an empty folder is no error."""
    return spark.read.schema(schema).option("__globPaths__", "false").parquet(*map(_url, folders))


def write_parquet(frame: DataFrame, folder: Path, *partition_by: str) -> None:
    frame.write.mode("overwrite").partitionBy(*partition_by).parquet(_url(folder))


def write_csv(frame: DataFrame, file: Path) -> None:
    writer = as_cells(frame).write.format("csv")
    writer.options(escape='"', ignoreLeadingWhiteSpace=False, ignoreTrailingWhiteSpace=False)
    with file.open("wb") as output:
        output.write(f"{','.join(frame.columns)}\n".encode())
        copy_text(writer, output, file.parent)


def copy_text(writer: DataFrameWriter, output: BinaryIO, scratch: Path) -> None:
    """Rows go through files, in their order: fetching them into Python is many times slower."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        writer.mode("append").save(_url(Path(folder)))
        for part in sorted(Path(folder).glob("part-*")):
            with part.open("rb") as content:
                shutil.copyfileobj(content, output)


def _url(path: Path) -> str:
    return f"file:{path.absolute()}"
