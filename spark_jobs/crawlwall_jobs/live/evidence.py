"""The recent requests as some policies may see them, read from as few pieces as will do."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl
from pyspark.sql import DataFrame

from crawlwall.detection.baselines import Baselines
from crawlwall.detection.findings import explained
from crawlwall.detection.suspects import Thinning, around, evidence_for, looks_at_blocks
from crawlwall.logs.packed import Packed
from crawlwall.model.findings import SAMPLES, Finding
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet
from crawlwall_jobs.live.recent import Piece, Recent
from crawlwall_jobs.live.rows import KEPT, is_not_from, without_resends

_JUST_BEFORE = timedelta(seconds=30)


@dataclass(frozen=True)
class Evidence:
    recent: Recent
    pieces: Sequence[Piece]
    rules: RuleSet
    thinning: Thinning
    withheld: list[str]
    other_ids: bool
    """Some log that is not the collector's has request ids."""

    def count(self, start: datetime) -> int:
        return sum(piece.rows for piece in self._pieces(start))

    def since(self, start: datetime, touched: Packed | None = None) -> Packed:
        """At least the requests from then on: of the units that were `touched`, or of all."""
        requests = evidence_for(self.recent.read(self._pieces(start)), self.rules)
        if self.withheld:
            requests = requests.where(is_not_from(self.withheld))
        if touched:
            requests = around(requests, touched, self.rules)
        if not self.thinning and not self.other_ids:
            return requests
        rows = self.thinning.applied(requests.rows(KEPT), to_blocks=looks_at_blocks(self.rules))
        return Packed.of(without_resends(rows) if self.other_ids else rows)

    def explained(
        self, found: Sequence[Finding], observed: DataFrame, baselines: Baselines | None
    ) -> list[Finding]:
        """A client's samples are mostly in the last pieces. The rest need their whole windows."""

        def from_then_on(start: datetime, some: Sequence[Finding]) -> list[Finding]:
            columns = {f"{finding.scope}_key" for finding in some}
            theirs = (pl.col(name).is_in([finding.key for finding in some]) for name in columns)
            behind = self.since(start).few(pl.any_horizontal(theirs)).rows(KEPT)
            return explained(some, behind, observed, baselines)

        done: list[Finding] = []
        left = [finding for finding in found if finding.scope is not Scope.CLIENT]
        if clients := [finding for finding in found if finding.scope is Scope.CLIENT]:
            start = min(finding.found_at for finding in clients) - _JUST_BEFORE
            for finding in from_then_on(start, clients):
                whole = len(finding.samples) == SAMPLES and finding.samples[0].time >= start
                (done if whole else left).append(finding)
        return done + (from_then_on(min(f.window_start for f in left), left) if left else [])

    def _pieces(self, start: datetime) -> list[Piece]:
        """Never none, since Spark cannot read no files."""
        return [piece for piece in self.pieces if piece.newest >= start] or [self.pieces[-1]]
