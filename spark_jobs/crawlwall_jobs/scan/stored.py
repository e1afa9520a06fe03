"""The tables in a workspace."""

import json
import math
import shutil
from collections.abc import Iterable
from pathlib import Path
from uuid import uuid4

import polars as pl
import pyarrow as pa
from pyarrow import feather
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from crawlwall.cleaning.clean import CLEANED
from crawlwall.cleaning.profile import COUNTED, Census
from crawlwall.decisions import verdicts
from crawlwall.decisions.verdicts import Verdicts
from crawlwall.detection.baselines import Baselines
from crawlwall.detection.evidence import NEEDED
from crawlwall.detection.observing import observed
from crawlwall.detection.parcels import PARCELS, bucket_count, put_aside, size_for
from crawlwall.logs.bridge import Batches, evened, for_each, for_spark
from crawlwall.logs.packed import BLOBS, Packed, as_blob
from crawlwall.model.lines import Outcome
from crawlwall_jobs.scan import line_files
from crawlwall_jobs.scan.line_files import FATES, FILTERED, KEPT, RowGroup
from crawlwall_jobs.scan.workspace import Workspace
from crawlwall_jobs.tables import read_parquet, write_parquet

_FEW_REQUESTS = 300_000
_FOR_MANY = ("spark.sql.adaptive.enabled", "spark.sql.codegen.wholeStage")
"""Planning again after each stage, and compiling it, cost more than they save on few requests."""
_FEW_GROUPS, _GROUPS_IN_A_TASK = 8, 100
_LINES = from_arrow_schema(CLEANED).add("fate", "integer")


class Stored:
    def __init__(self, spark: SparkSession, workspace: Workspace) -> None:
        self.spark, self.workspace = spark, workspace

    def write(self, name: str, frame: DataFrame, *partition_by: str) -> None:
        write_parquet(frame, self.folder(name), *partition_by)
        self._schema_file(name).write_text(frame.schema.json())

    def read(self, name: str) -> DataFrame:
        schema = StructType.fromJson(json.loads(self._schema_file(name).read_text()))
        return read_parquet(self.spark, schema, self.folder(name))

    def write_lines(self, cleaned: DataFrame) -> None:
        """Rows that Spark holds, with the columns of `CLEANED` and `FATE`."""
        folder = self.emptied("lines")

        def store(batches: Iterable[pa.RecordBatch]) -> Batches:
            task = TaskContext.get()
            with line_files.part(folder, task.partitionId() if task else 0) as write:
                for batch in evened(batches):
                    write(batch)
            yield from ()

        cleaned.mapInArrow(store, "nothing int").collect()

    def write_observations(self) -> None:
        """Of the traffic. Call `size_shuffles` first."""
        rules, count = self.workspace.rules, bucket_count(self.spark)
        folder = self.emptied("parcels")

        def observe(groups: list[RowGroup]) -> Batches:
            parcels = observed(line_files.read(groups, NEEDED), rules, count)
            return put_aside(parcels, folder / uuid4().hex)

        shares = self._shares(KEPT, FILTERED)
        self.write("observations", for_each(self.spark, shares, observe, PARCELS))

    def counted(self, census: Census) -> list[pl.DataFrame]:
        """From the files, so that it shows what was really stored."""

        def count(groups: list[RowGroup]) -> Batches:
            for batch in line_files.read(groups, COUNTED):
                yield from for_spark(as_blob(census.count(batch)), BLOBS)

        shares = self._shares(*range(len(FATES)))
        return Packed(for_each(self.spark, shares, count, BLOBS)).collected()

    def _shares(self, *fates: int) -> list[list[RowGroup]]:
        groups = line_files.row_groups(self.folder("lines"), fates)
        cores = self.spark.sparkContext.defaultParallelism if len(groups) > _FEW_GROUPS else 1
        tasks = cores * math.ceil(len(groups) / _GROUPS_IN_A_TASK / cores)
        # A part's kept requests, which cost most, are spread over all tasks.
        return [groups[first::tasks] for first in range(tasks)]

    def lines(self) -> DataFrame:
        rejected, fate = F.col("fate") >= len(Outcome), F.get(F.lit(FATES), F.col("fate"))
        return self._lines().withColumns(
            {
                "outcome": F.when(rejected, Outcome.QUARANTINED.value).otherwise(fate),
                "reason": F.when(rejected, fate),
            }
        )

    def requests(self) -> DataFrame:
        return self._lines().where(F.col("fate") == KEPT).drop("fate")

    def traffic(self) -> DataFrame:
        """The kept requests, and who sent the `filtered` ones."""
        fate = F.col("fate")
        lines = self._lines().where(fate.isin(KEPT, FILTERED))
        return lines.withColumn("filtered", fate == FILTERED).drop("fate")

    def baselines(self) -> Baselines | None:
        file = self.folder("baselines")
        return Baselines(feather.read_table(file)) if file.exists() else None

    def write_baselines(self, values: DataFrame) -> None:
        """Every task gets a copy, and years of periods repeat the same few texts."""
        table = values.toArrow()
        for name in ("site", "topic", "key"):
            encoded = table[name].combine_chunks().dictionary_encode()
            table = table.set_column(table.column_names.index(name), name, encoded)
        feather.write_feather(table, self.folder("baselines"))

    def verdicts(self) -> Verdicts:
        decisions = self.read("decisions").select(*verdicts.COLUMNS)
        return Verdicts(decisions.toArrow(), self.baselines())

    def quarantine(self) -> DataFrame:
        rejects = self.lines().where(F.col("reason").isNotNull())
        return rejects.select("source", "line", "reason", F.col("target").alias("text"))

    @property
    def requests_folder(self) -> Path:
        return line_files.folder_of(self.folder("lines"), KEPT)

    def size_shuffles(self) -> None:
        """So that memory per task stays the same however many requests there are."""
        sources = self.workspace.profile.sources
        kept = sum(source.kept for source in sources)
        size_for(self.spark, kept + sum(source.filtered for source in sources))
        for name in _FOR_MANY:
            self.spark.conf.set(name, kept > _FEW_REQUESTS)

    def folder(self, name: str) -> Path:
        return self.workspace.path / name

    def emptied(self, name: str) -> Path:
        shutil.rmtree(self.folder(name), ignore_errors=True)
        self.folder(name).mkdir()
        return self.folder(name)

    def _lines(self) -> DataFrame:
        return read_parquet(self.spark, _LINES, self.folder("lines"))

    def _schema_file(self, name: str) -> Path:
        return self.workspace.path / f"{name}.schema.json"
