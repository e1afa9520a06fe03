"""Stage one: read, parse, clean and store every line, then profile what was stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import SparkSession

from crawlwall.cleaning import clean as cleaning
from crawlwall.cleaning.duplicates import identity, is_copy
from crawlwall.cleaning.profile import Census, busiest_sites, server_loads, source_profiles
from crawlwall.logs.bridge import Batches, for_each, for_spark
from crawlwall.logs.reader import Task, plan, reading_errors
from crawlwall.logs.survey import LogFile, Survey
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.lines import OF_REQUESTS, Outcome
from crawlwall.model.quality import SourceProfile
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.scan import LogOptions
from crawlwall.settings import Settings
from crawlwall_jobs.parsing import parsed
from crawlwall_jobs.scan import line_files
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Profile, Workspace

_NEEDED = frozenset(field for indicator in INDICATORS.values() for field in indicator.needs)
_IDENTIFIED = pa.schema(
    {
        **dict.fromkeys(("request_id", "source", "action"), pa.string()),
        **dict.fromkeys(("identity", "task", "place"), pa.int64()),
    }
)


def clean(spark: SparkSession, workspace: Workspace, settings: Settings, survey: Survey) -> None:
    stored = Stored(spark, workspace)
    options, key = workspace.plan.options, settings.key_for_masking()
    with reading_errors():
        _store(stored, survey, _Cleaner(options, workspace.rules, key, stored.emptied("lines")))
    surveyed = [_surveyed(file) for file in survey.files]
    census = Census.of_files(surveyed, datetime.now(UTC))
    rows = census.total(stored.counted(census))
    sources, shielded = source_profiles(rows, surveyed)
    logged = {f for file in survey.files for part in file.sections for f in part.format.provides}
    # Without hosts there is one site, and any request names it.
    sites = {row["site"] for row in rows if row["outcome"] == Outcome.KEPT}
    profile = Profile(
        sources=sources,
        passed_over=survey.passed_over,
        shielded=shielded,
        servers=server_loads(stored.lines()) if "server" in logged else [],
        sites=busiest_sites(stored.requests()) if "host" in logged else sorted(sites),
    )
    workspace.profile_file.write_text(profile.model_dump_json(), "utf-8")


@dataclass(frozen=True)
class _Cleaner:
    options: LogOptions
    rules: RuleSet
    key: bytes
    folder: Path

    def store(self, task: Task, copies: pl.Series | None = None) -> Batches:
        """Gives the requests that have an id. `copies` are the places of duplicates in the task."""
        with line_files.part(self.folder, task.number) as write:
            for batch in self._cleaned(task):
                outcome = pl.col("outcome")
                if copies is not None:
                    repeated = pl.when(pl.col("place").is_in(copies.implode()))
                    outcome = repeated.then(pl.lit(Outcome.DUPLICATE.value)).otherwise(outcome)
                write(batch.with_columns(outcome=outcome))
                requests = batch.filter(outcome.is_in(OF_REQUESTS))
                yield from for_spark(requests.drop_nulls("request_id"), _IDENTIFIED)

    def _cleaned(self, task: Task) -> Iterator[pl.DataFrame]:
        """Filtered requests are there to be counted only."""
        done = 0
        for lines in parsed(task, self.options, self.rules.secret_headers):
            identified = lines.with_columns(identity=identity(lines))
            batch = cleaning.clean(identified, self.rules, self.key, detail_of_filtered=False)
            yield batch.with_row_index("place", done).with_columns(task=task.number)
            done += len(batch)


def _store(stored: Stored, survey: Survey, cleaner: _Cleaner) -> None:
    """Duplicates are known only once all is read. The tasks that have some then run again."""
    spark = stored.spark
    tasks = plan(survey, spark.sparkContext.defaultParallelism)
    identified = for_each(spark, tasks, cleaner.store, _IDENTIFIED)
    if not any("request_id" in task.format.provides for task in tasks):
        identified.collect()
        return
    flagged = identified.withColumn("is_copy", is_copy("identity", "source", "task", "place"))
    stored.write("copies", flagged.where("is_copy").select("task", "place"), "task")
    folder = stored.folder("copies")

    def again(task: Task) -> Batches:
        places = pq.read_table(folder / f"task={task.number}")["place"]
        return (batch[:0] for batch in cleaner.store(task, pl.Series(places)))

    if repeated := [task for task in tasks if (folder / f"task={task.number}").exists()]:
        for_each(spark, repeated, again, _IDENTIFIED).collect()


def _surveyed(file: LogFile) -> SourceProfile:
    lacks = {field for section in file.sections for field in _NEEDED - section.format.provides}
    return SourceProfile(
        source=file.source, format=file.format.name, lacks=sorted(lacks), lines=file.lines
    )
