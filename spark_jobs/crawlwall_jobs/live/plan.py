"""What a rule set asks of the live job, and when."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from crawlwall.decisions.choice import LONGEST_LIVE_WINDOW_MS
from crawlwall.decisions.standing import feeding
from crawlwall.detection.score import LATENESS_MS
from crawlwall.model.durations import millis
from crawlwall.model.findings import Finding
from crawlwall.model.policies import Policy
from crawlwall.model.rule_set import RuleSet, enabled
from crawlwall.rules.sources import Stamped

EPOCH = datetime.fromtimestamp(0, UTC)
LATENESS = timedelta(milliseconds=LATENESS_MS)
AFTERLIFE = timedelta(minutes=2)
"""How long a window is still judged after its end: time for stragglers, and for a restart."""
_JUDGING = ("policies", "crawlers", "query_fields", "ipv4_network_prefix", "ipv6_network_prefix")


class Plan:
    def __init__(self, stamped: Stamped) -> None:
        self.stamped = stamped
        self.policies = [
            policy
            for policy in enabled(stamped.rules.policies)
            if millis(policy.window) <= LONGEST_LIVE_WINDOW_MS
        ]
        self.rules = self._with(self.policies)
        self.early = self._with(policy for policy in self.policies if policy.fires_early)
        """The rules that a new request can tip."""
        self.waiting = self._with(policy for policy in self.policies if policy.waits)
        """The rules that a window's close can tip."""
        self.cleaning = stamped.rules.model_copy(update={"policies": (), "name": "cleaning"})
        """Equal for rule sets that clean alike."""
        judging = RuleSet.model_construct(**{name: getattr(self.rules, name) for name in _JUDGING})
        self.digests = feeding(stamped.rules).digest, judging.digest
        """Of what shapes the evidence, and of what judges it."""
        self.memory = max((p.window for p in self.policies), default=timedelta()) + AFTERLIFE
        """How long requests are kept."""

    def _with(self, policies: Iterable[Policy]) -> RuleSet:
        return self.stamped.rules.model_copy(update={"policies": tuple(policies)})

    def last_closing(self, now: datetime) -> datetime:
        """When a window last closed that some rule waits for."""
        return max(
            (
                _floored(now - policy.window - LATENESS, policy.slide) + policy.window + LATENESS
                for policy in self.waiting.policies
            ),
            default=EPOCH,
        )

    def warming_up(self, since: datetime, now: datetime) -> dict[str, datetime]:
        return {p.name: since + p.window for p in self.policies if since + p.window > now}

    def sound(self, findings: Iterable[Finding], since: datetime) -> list[Finding]:
        """Part of a window can show that a limit was passed, but not that something is absent."""
        waiting = {policy.name for policy in self.waiting.policies}
        return [
            finding
            for finding in findings
            if finding.window_start >= since or finding.policy not in waiting
        ]


def first_start(policies: Iterable[Policy], since: datetime) -> datetime:
    """Of their windows that end at `since` or later."""
    ended = since - timedelta.resolution
    return min(_floored(ended - policy.window, policy.slide) + policy.slide for policy in policies)


def _floored(time: datetime, step: timedelta) -> datetime:
    return time - (time - EPOCH) % step
