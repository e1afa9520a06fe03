"""From recent requests to decisions: only the keys that something new could have tipped."""

import logging
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning.clean import flag_duplicates
from crawlwall.decisions.ledger import Ledger
from crawlwall.detection.findings import clients_by_site, collected, explained
from crawlwall.detection.measure import measure, observe
from crawlwall.detection.score import score
from crawlwall.detection.suspects import around, behind, suspects, thinned, unit_scope, units
from crawlwall.model.lines import Outcome
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.text import printable
from crawlwall_jobs.live.learned import Learned
from crawlwall_jobs.live.plan import EPOCH, Plan
from crawlwall_jobs.live.recent import Piece, Recent

MOST_OF_A_UNIT = 100_000
"""A client's or block's requests beyond this are thinned out, so that its panes fit in memory."""
_HEAVIEST = 2_000
"""So many suspects are looked up in the ledger, to skip those it has already answered for."""
_RECOUNT = timedelta(seconds=30)

log = logging.getLogger(__name__)


class Judge:
    def __init__(
        self, spark: SparkSession, recent: Recent, ledger: Ledger, learned: Learned
    ) -> None:
        self._spark, self._recent, self._ledger = spark, recent, ledger
        self._judged: set[Piece] = set()
        self._learned = learned
        self._swept: tuple[Plan, list[str]] | None = None
        self._closing = EPOCH
        self._clients: dict[str, int] = {}
        self._counted_at = EPOCH
        self._whole_since = EPOCH
        """A window in which the gate opened or closed lacks some of its requests."""

    @property
    def waiting(self) -> int:
        """Requests that are taken in and not yet judged."""
        return sum(piece.rows for piece in self._recent.pieces if piece not in self._judged)

    def judge(self, plan: Plan, read_until: datetime, withheld: list[str]) -> bool:
        """False when there was nothing to do. After a failure, the next call does it all again.

        New rules and a change at the gate call for a sweep of every key.
        """
        self._learned.refresh(datetime.now(UTC))
        pieces = self._recent.pieces
        new = [piece for piece in pieces if piece not in self._judged]
        closing = plan.last_closing(read_until)
        if self._swept and self._swept[1] != withheld:
            self._whole_since = read_until
        sweep, closed = self._swept != (plan, withheld), closing != self._closing
        if due := bool(pieces and plan.policies and (new or sweep or closed)):
            requests = self._recent.read(pieces).where(~F.col("source").isin(withheld))
            scopes = {policy.scope for policy in plan.early.policies}
            if sweep or Scope.GROUP in scopes:
                self._decide(requests, requests, plan.early, plan, EPOCH)
            elif new:
                near = around(requests, units(self._recent.read(new), plan.early), plan.early)
                self._decide(requests, near, plan.early, plan, EPOCH)
            if sweep or closed:
                self._decide(requests, requests, plan.waiting, plan, closing)
        self._judged, self._swept, self._closing = set(pieces), (plan, withheld), closing
        return due

    def tidy(self, plan: Plan, now: datetime) -> None:
        """The work that no decision should wait for."""
        self._recent.expire(now - plan.memory)
        judged = [piece for piece in self._recent.pieces if piece in self._judged]
        if merged := self._recent.merge(judged):
            self._judged = self._judged | {merged}
        elif now > self._counted_at + (_RECOUNT if self._clients else _RECOUNT / 10):
            self._count_clients()
            # This is how a site becomes known to `crawlwall mode`.
            self._ledger.record([], plan.stamped, origin="live", clients=self._clients)

    def _decide(
        self, requests: DataFrame, near: DataFrame, rules: RuleSet, plan: Plan, closing: datetime
    ) -> None:
        """Judge the keys that `near` holds in full, by a part of the plan's rules."""
        if not rules.policies:
            return
        now, baselines = datetime.now(UTC), self._learned.baselines
        found = suspects(observe(near, rules, baselines), rules)
        heaviest = found.orderBy(F.desc("requests")).take(_HEAVIEST)
        spent = (
            self._ledger.spent([_key(row) for row in heaviest], plan.stamped) if heaviest else {}
        )
        if len(heaviest) < _HEAVIEST:
            if not (heaviest := [row for row in heaviest if spent.get(_key(row), now) <= now]):
                return
            found = self._spark.createDataFrame(
                pa.Table.from_pylist([r.asDict() for r in heaviest])
            )
            scopes = {Scope(row.scope) for row in heaviest}
            wanted = tuple(policy for policy in rules.policies if policy.scope in scopes)
            rules = rules.model_copy(update={"policies": wanted})
        evidence = behind(requests, found, {policy.scope for policy in rules.policies}, rules)
        if unit_scope(rules) is Scope.NETWORK or heaviest[0].requests > MOST_OF_A_UNIT:
            evidence = thinned(evidence, rules, MOST_OF_A_UNIT)
        # With one partition Spark needs none of the shuffles that follow, each a stage of its own.
        if sum(row.requests for row in heaviest) < MOST_OF_A_UNIT:
            evidence = evidence.repartition(1)
        evidence = _each_once(evidence)
        try:
            panes = measure(observe(evidence.persist(), rules, baselines), rules)
            findings = collected(score(self._spark, panes, rules, closing))
            findings = [
                finding
                for finding in plan.sound(findings, max(self._recent.since, self._whole_since), now)
                if finding.window_start
                >= spent.get((finding.site, finding.scope, finding.key), finding.window_start)
            ]
            findings = explained(findings, evidence, rules, baselines)
        finally:
            evidence.unpersist()
        if not findings:
            return
        if any(finding.site not in self._clients for finding in findings):
            self._count_clients()
        for made in self._ledger.record(
            findings, plan.stamped, origin="live", clients=self._clients
        ):
            log.info("%s", printable(f"{made.action} {made.key} on {made.site}: {made.reason}"))

    def _count_clients(self) -> None:
        """For the ledger's breaker."""
        self._counted_at = datetime.now(UTC)
        self._clients = clients_by_site(self._recent.read(self._recent.pieces))


def _key(suspect: Row) -> tuple[str, Scope, str]:
    return suspect.site, Scope(suspect.scope), suspect.key


def _each_once(requests: DataFrame) -> DataFrame:
    """A message that was read twice, and a request that was sent twice, each count once."""
    messages = requests.dropDuplicates(["partition", "line", "time"])
    flagged = flag_duplicates(messages.withColumn("outcome", F.lit(Outcome.KEPT.value)))
    return flagged.where(F.col("outcome") == Outcome.KEPT.value)
