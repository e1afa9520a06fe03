"""The tables in a workspace."""

import json
import math
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from crawlwall.cleaning.clean import CLEANED_FIELDS
from crawlwall.model.lines import Outcome
from crawlwall_jobs.scan.workspace import Workspace
from crawlwall_jobs.tables import read_parquet, write_parquet

_REQUESTS_PER_PARTITION = 2_000_000


class Stored:
    def __init__(self, spark: SparkSession, workspace: Workspace) -> None:
        self.spark, self.workspace = spark, workspace

    def write(self, name: str, frame: DataFrame, *partition_by: str) -> None:
        write_parquet(frame, self._folder(name), *partition_by)
        self._schema_file(name).write_text(frame.schema.json())

    def read(self, name: str) -> DataFrame:
        schema = StructType.fromJson(json.loads(self._schema_file(name).read_text()))
        return read_parquet(self.spark, self._folder(name), schema)

    def write_lines(self, cleaned: DataFrame) -> None:
        """All outcomes in one pass over the logs, in a folder each.

        The kept requests' folder is published as it is, so it must have no column that only
        rejects need: a reject's reason names its folder, and its text takes the target's place.
        """
        rows = cleaned.withColumn("target", F.coalesce("text", "target"))
        self.write(
            "lines", rows.select(*CLEANED_FIELDS, F.coalesce("reason", "outcome").alias("as")), "as"
        )

    def lines(self) -> DataFrame:
        stored_as = F.col("as")
        rejected = ~stored_as.isin(*(outcome.value for outcome in Outcome))
        return self.read("lines").withColumns(
            {
                "outcome": F.when(rejected, Outcome.QUARANTINED.value).otherwise(stored_as),
                "reason": F.when(rejected, stored_as),
            }
        )

    def requests(self) -> DataFrame:
        return self.read("lines").where(F.col("as") == Outcome.KEPT.value).drop("as")

    def quarantine(self) -> DataFrame:
        rejects = self.lines().where(F.col("reason").isNotNull())
        return rejects.select("source", "line", "reason", F.col("target").alias("text"))

    @property
    def requests_folder(self) -> Path:
        return self._folder("lines") / f"as={Outcome.KEPT.value}"

    def size_shuffles(self) -> None:
        """So that memory per task stays the same however many requests there are."""
        cores = self.spark.sparkContext.defaultParallelism
        kept = sum(source.kept for source in self.workspace.profile.sources)
        rounds = max(math.ceil(kept / _REQUESTS_PER_PARTITION / cores), 1)
        self.spark.conf.set("spark.sql.shuffle.partitions", cores * rounds)

    def _folder(self, name: str) -> Path:
        return self.workspace.path / name

    def _schema_file(self, name: str) -> Path:
        return self.workspace.path / f"{name}.schema.json"
