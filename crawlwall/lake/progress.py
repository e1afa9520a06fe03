"""How far ingest has come. It is a mark on the table of requests, so it commits with the rows.

A commit covers one table. What else belongs to a batch, its rejects and its run's record, is named
in the mark, and whoever comes next finishes it before adding another batch.
"""

from pydantic import BaseModel

from crawlwall.lake.lake import Lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import QUARANTINE, REQUESTS
from crawlwall.model.ingest import Incident, Position, Run

_KEY = "ingest"


class Progress(BaseModel):
    batch: int = 0
    positions: dict[str, Position] = {}
    """By topic."""
    run: Run | None = None
    """The one that stored the batch, with all its figures so far."""
    rejects: int | None = None
    """The quarantine's staged snapshot, if the batch had rejects."""


class Cursor:
    def __init__(self, lake: Lake, runs: Runs) -> None:
        """Finishes the last batch, in case its run was killed."""
        self._lake, self._runs = lake, runs
        self._seen = lake.mark(REQUESTS, _KEY)
        self.progress = Progress.model_validate_json(self._seen or "{}")
        self._finish()

    def next_batch(self) -> int:
        """Numbers go on rising even if the lake is started anew."""
        return max(self.progress.batch, self._runs.last_batch()) + 1

    def advance(self, run: Run, requests: int | None, rejects: int | None) -> bool:
        """Commit the run's last batch from its staged snapshots, unless another run was first."""
        assert run.last_batch
        positions = {**self.progress.positions, run.topic: run.position}
        progress = Progress(batch=run.last_batch, positions=positions, run=run, rejects=rejects)
        mark = progress.model_dump_json()
        if not self._lake.publish(REQUESTS, requests, _KEY, self._seen, mark):
            return False
        self._seen, self.progress = mark, progress
        self._finish()
        return True

    def _finish(self) -> None:
        lake, batch, run = self._lake, self.progress.batch, self.progress.run
        if run is None:
            return
        if rejects := self.progress.rejects:
            # In this order: once published, a snapshot may expire.
            is_there = lake.has_snapshot(QUARANTINE, rejects)
            shown = lake.mark(QUARANTINE, _KEY)
            if int(shown or 0) < batch:
                if not is_there:
                    message = f"Another program expired the rejects of batch {batch} unpublished."
                    run.incidents.append(Incident(message=message))
                lake.publish(QUARANTINE, rejects if is_there else None, _KEY, shown, str(batch))
        self._runs.record(run)
