"""From recent requests to decisions: only the keys that something new could have tipped."""

import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from crawlwall.decisions.ledger import Ledger
from crawlwall.detection.findings import collected
from crawlwall.detection.observing import OBSERVED, as_parcels
from crawlwall.detection.parcels import ONCE, size_for
from crawlwall.detection.scopes import TIME
from crawlwall.detection.score import score
from crawlwall.detection.suspects import Thinning, evidence_for, looks_at_blocks
from crawlwall.logs.packed import Packed
from crawlwall.model.decisions import Key
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.text import printable
from crawlwall_jobs.live.evidence import Evidence
from crawlwall_jobs.live.headcount import headcount
from crawlwall_jobs.live.learned import Learned
from crawlwall_jobs.live.plan import AFTERLIFE, EPOCH, LATENESS, Plan, first_start
from crawlwall_jobs.live.recent import Judged, Piece, Recent

MOST_OF_A_CLIENT = 100_000
_MANY = 1_000_000
"""Among fewer requests, scoring a decided client again costs less than leaving it out."""
_MOST_ANSWERED = 2_000
_TOUCHED_SHARE = 3
"""Buckets are sized for a third of the requests. A batch usually touches fewer, a flood all."""
_RECOUNT = timedelta(seconds=30)

log = logging.getLogger(__name__)


class Judge:
    def __init__(self, spark: SparkSession, recent: Recent, ledger: Ledger) -> None:
        self._spark, self._recent, self._ledger = spark, recent, ledger
        self._judged: set[Piece] = set()
        self._learned = Learned(ledger)
        self._answered: list[Key] = []
        self._thinning = Thinning()
        self._swept: tuple[Plan, list[str]] | None = None
        self._closing = EPOCH
        self._just_closed = False
        self._clients: dict[str, int] = {}
        self._recount_at = EPOCH
        self._whole_since = EPOCH
        """A window in which the gate opened or closed lacks some of its requests."""

    @property
    def waiting(self) -> int:
        """Requests that are taken in and not yet judged."""
        return sum(piece.rows for piece in self._recent.pieces if piece not in self._judged)

    def judge(
        self, plan: Plan, read_until: datetime, withheld: list[str], *, other_ids: bool = False
    ) -> bool:
        """False when there was nothing to do. After a failure, the next call does it all again.

        New rules and a change at the gate call for a sweep of every key. With `other_ids`, some
        log that is not the collector's has request ids.
        """
        now = datetime.now(UTC)
        self._learned.refresh(now)
        if not self._swept:
            self._resume(plan)
        pieces = self._recent.pieces
        new = [piece for piece in pieces if piece not in self._judged]
        closing = plan.last_closing(read_until)
        if self._swept and self._swept[1] != withheld:
            self._whole_since = read_until
        sweep, closed = self._swept != (plan, withheld), closing != self._closing

        def decide(rules: RuleSet, since: datetime, closed: datetime, *new: Piece) -> None:
            evidence = Evidence(self._recent, pieces, rules, self._thinning, withheld, other_ids)
            self._decide(evidence, plan, max(since, now - AFTERLIFE), closed, new)

        if due := bool(pieces and plan.policies and (new or sweep or closed)):
            # Only windows that end after a new request, or after the last close, can have changed.
            oldest = min((piece.oldest for piece in new), default=now)
            last_end = self._closing - LATENESS + timedelta(milliseconds=1)
            if sweep:
                self._count()
                decide(plan.rules, EPOCH, closing)
            elif closed and oldest >= last_end and self._thinning.blocks is None:
                # One pass will do: nothing came late, and no client is left out.
                decide(plan.rules, last_end, closing)
            else:
                if new and plan.early.policies:
                    decide(plan.early, oldest, EPOCH, *new)
                if closed:
                    decide(plan.waiting, last_end, closing)
            names = frozenset(piece.name for piece in pieces)
            done = Judged(rules=plan.stamped.stamp, closing=closing, pieces=names)
            self._recent.note(None if withheld else done)
        self._just_closed = (sweep or closed) and not self._just_closed
        self._judged, self._swept, self._closing = set(pieces), (plan, withheld), closing
        return due

    def tidy(self, plan: Plan, now: datetime) -> None:
        """The work that no decision should wait for."""
        self._recent.expire(now - plan.memory)
        judged = [piece for piece in self._recent.pieces if piece in self._judged]
        if self._just_closed:
            return  # New requests have waited long enough.
        if merged := self._recent.merge(judged):
            self._judged = self._judged | {merged}
        elif now > self._recount_at:
            self._count()
            # This is how a site becomes known to `crawlwall mode`.
            self._ledger.record([], plan.stamped, origin="live", clients=self._clients)

    def _resume(self, plan: Plan) -> None:
        left, pieces = self._recent.judged, self._recent.pieces
        if left and pieces and left.rules == plan.stamped.stamp:
            self._count()
            self._judged = {piece for piece in pieces if piece.name in left.pieces}
            self._swept, self._closing = (plan, []), left.closing

    def _unanswered(self, requests: Packed, plan: Plan) -> Packed:
        """Without those of clients that a decision answers for. In observe mode they go on."""
        if not self._answered or self._rows() < _MANY or looks_at_blocks(plan.early):
            return requests
        spent, now = self._ledger.spent(self._answered, plan.stamped), datetime.now(UTC)
        self._answered = [key for key, until in spent.items() if until > now]
        if not self._answered:
            return requests
        sites, _, keys = zip(*self._answered, strict=True)
        answered = pl.DataFrame({"site": sites, "client_key": keys})
        return requests.then(lambda batch: batch.join(answered, answered.columns, "anti"))

    def _decide(
        self,
        evidence: Evidence,
        plan: Plan,
        since: datetime,
        closing: datetime,
        new: Sequence[Piece],
    ) -> None:
        """In the windows that end at `since` or later, on the keys that `new` has or on all."""
        rules, baselines = evidence.rules, self._learned.baselines
        start = first_start(rules.policies, since)
        touched = None
        if new and all(policy.scope is not Scope.GROUP for policy in rules.policies):
            touched = self._unanswered(evidence_for(self._recent.read(new), rules), plan)
        size_for(self._spark, evidence.count(start) // (_TOUCHED_SHARE if touched else 1))
        requests = evidence.since(start, touched)
        observed = as_parcels(requests.reading(*OBSERVED, ONCE, "filtered", "source"))
        scored = score(observed, rules, closing, baselines, since).toArrow()
        if not len(scored):
            return
        sites, scopes, names = (scored[name].to_pylist() for name in ("site", "scope", "key"))
        keys = list(zip(sites, map(Scope, scopes), names, strict=True))
        spent = self._ledger.spent(set(keys), plan.stamped)
        answered = dict.fromkeys(k for k in (*spent, *self._answered) if k[1] is Scope.CLIENT)
        self._answered = list(answered)[:_MOST_ANSWERED]
        ends = pa.array([spent.get(key, EPOCH) for key in keys], TIME)
        found = collected(scored.filter(pc.greater_equal(scored["window_start"], ends)))
        found = plan.sound(found, max(self._recent.since, self._whole_since))
        if not found:
            return
        findings = evidence.explained(found, observed, baselines)
        if any(finding.site not in self._clients for finding in findings):
            self._count()
        for made in self._ledger.record(
            findings, plan.stamped, origin="live", clients=self._clients
        ):
            log.info("%s", printable(f"{made.action} {made.key} on {made.site}: {made.reason}"))

    def _count(self) -> None:
        """Clients for the ledger's breaker, and the units that must be thinned."""
        began, many = datetime.now(UTC), self._rows() > MOST_OF_A_CLIENT
        share = Thinning.share(MOST_OF_A_CLIENT) if many else 0
        self._clients, sample = headcount(self._recent.read(self._recent.pieces), share)
        self._thinning = Thinning()
        if many:
            self._thinning = Thinning.to(MOST_OF_A_CLIENT, self._spark.createDataFrame(sample))
        pause = max(_RECOUNT, 20 * (datetime.now(UTC) - began)) if many else _RECOUNT
        self._recount_at = began + (pause if self._clients else _RECOUNT / 10)

    def _rows(self) -> int:
        return sum(piece.rows for piece in self._recent.pieces)
