"""How far the job has come, in MySQL."""

from contextlib import AbstractContextManager
from datetime import datetime

from pydantic import BaseModel
from sqlalchemy import column, select, table
from sqlalchemy.dialects.mysql import insert

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.store import turns
from crawlwall.rules.store.database import Database

FORMAT = 1

_TABLE = table("detect_progress", column("id"), column("state"))
_PATIENCE = 50


class Progress(BaseModel):
    """It moves only when a run has finished, so the next run repeats all of one that failed."""

    format: int = FORMAT
    batch: int = 0
    """Every window that the batches up to this one touch is measured and scored."""
    batch_seen_at: datetime | None = None
    known_until: datetime | None = None
    """So is every window that had closed by then."""
    rule_set: str | None = None


def load(database: Database) -> Progress:
    with database.connect() as connection:
        state = connection.scalar(select(_TABLE.c.state).where(_TABLE.c.id == 1))
    progress = Progress.model_validate_json(state or "{}")
    if progress.format > FORMAT:
        raise CrawlwallError("a newer Crawlwall has run detection here; upgrade this one too")
    return progress


def save(database: Database, progress: Progress) -> None:
    state = progress.model_dump_json()
    with database.connect() as connection:
        row = insert(_TABLE).values(id=1, state=state)
        connection.execute(row.on_duplicate_key_update(state=state))
        connection.commit()


def turn(database: Database) -> AbstractContextManager[None]:
    """One run at a time, or a slow one would store its older figures over a quicker one's."""
    return turns.turn(database, "measuring the long windows", _PATIENCE)
