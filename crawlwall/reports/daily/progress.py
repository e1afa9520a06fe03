"""How far the jobs that fill the reports have read the lake."""

from datetime import UTC, datetime

from pydantic import BaseModel, Field
from sqlalchemy import Connection, select
from sqlalchemy.dialects.mysql import insert

from crawlwall.lake.runs import Runs
from crawlwall.model.errors import CrawlwallError
from crawlwall.reports.daily.tables import FORMAT, progress
from crawlwall.rules.store.database import Database

ROLLUP, DAYS = "rollup", "days"
WORK = "making or exporting the reports"


class Progress(BaseModel):
    format: int = FORMAT
    batch: int = 0
    """Every batch up to this one is counted."""
    at: datetime = Field(default_factory=lambda: datetime.now(UTC))
    time_zone: str | None = None


def load(connection: Connection, job: str) -> Progress:
    state = connection.scalar(select(progress.c.state).where(progress.c.job == job))
    found = Progress.model_validate_json(state or "{}")
    if found.format > FORMAT:
        raise CrawlwallError("a newer Crawlwall has made reports here; upgrade this one too")
    return found


def save(connection: Connection, job: str, reached: Progress) -> None:
    state = reached.model_dump_json()
    connection.execute(
        insert(progress).values(job=job, state=state).on_duplicate_key_update(state=state)
    )


def is_behind(database: Database) -> bool:
    """Whether the gate has judged batches that the five-minute periods lack."""
    with database.connect() as connection:
        counted = load(connection, ROLLUP).batch
    return Runs(database).gated(counted).through > counted
