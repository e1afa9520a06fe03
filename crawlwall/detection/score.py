"""From observations to findings: a policy's score reached its threshold for a key in a window."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from crawlwall.detection.baselines import Baselines
from crawlwall.detection.observations import Mask, Numbers
from crawlwall.detection.readings import Reading
from crawlwall.detection.reasons import FINDINGS, Hits, worded
from crawlwall.detection.scopes import Timelines, in_scopes
from crawlwall.detection.timeline import Windows
from crawlwall.logs.bridge import Batches
from crawlwall.model.durations import epoch_ms, millis
from crawlwall.model.indicators import INDICATORS, Indicator
from crawlwall.model.policies import Policy, Rule, Scope, Window
from crawlwall.model.rule_set import RuleSet, enabled

LATENESS_MS = 15_000
"""How long a window waits for stragglers before it counts as closed."""

_NEVER = 2**62
_WINDOWS_AT_ONCE = 250_000


def score(
    observed: DataFrame,
    rules: RuleSet,
    now: datetime,
    baselines: Baselines | None = None,
    since: datetime | None = None,
) -> DataFrame:
    """One finding for each policy, key and window, at the first moment its score was enough.

    Its evidence holds no later request. `now` is the time up to which requests are known: rules
    that wait for a window's close do not fire in windows still open then. Windows that ended
    before `since` are left out.
    """
    policies, short_gap = enabled(rules.policies), millis(rules.short_gap)
    times = epoch_ms(since) if since else -_NEVER, epoch_ms(now)
    alike: defaultdict[tuple[Scope, Window], list[Policy]] = defaultdict(list)
    read: defaultdict[Scope, set[Indicator]] = defaultdict(set)
    for policy in policies:
        alike[policy.scope, policy.windows].append(policy)
        read[policy.scope] |= policy.indicators

    def find(lines: Timelines, scope: Scope) -> Batches:
        for (of, _), some in alike.items():
            if of is scope:
                yield from _Scorer(lines, some, short_gap, *times).findings()

    longest = max((millis(policy.window) for policy in policies), default=0)
    return in_scopes(observed, baselines, read, longest, find, FINDINGS)


@dataclass
class _Scorer:
    """The policies that share a scope and a window, so that each indicator is read once."""

    lines: Timelines
    policies: Sequence[Policy]
    short_gap_ms: int
    since: int
    now: int

    def findings(self) -> Batches:
        first = self.policies[0]
        every = self.lines[first.scope].windows(first.windows, min(map(_fewest, self.policies)))
        every = every[every.start + every.length >= self.since]
        for place in range(0, len(every), _WINDOWS_AT_ONCE):
            windows = every[place : place + _WINDOWS_AT_ONCE]
            reached, values = self._sifted(windows)
            for policy, mask in zip(self.policies, reached, strict=True):
                if mask.any():
                    whole = np.array([values[rule.indicator][mask] for rule in policy.active_rules])
                    yield from worded(policy, self._hits(policy, windows[mask], whole))

    def _sifted(self, windows: Windows) -> tuple[list[Mask], dict[str, Numbers]]:
        """For each policy the windows in which it fires, and there its indicators' final values.

        An indicator is read only where it can still matter, the cheap ones first. Elsewhere it is
        null, which never hits.
        """
        kept = windows.within(windows.timeline.kept)[1]
        closed = self._close(windows) < _NEVER
        spare = []
        by_indicator = defaultdict(list)
        for policy in self.policies:
            able = (kept >= _fewest(policy)) & (closed | policy.fires_early)
            room = sum(rule.weight for rule in policy.active_rules) - policy.threshold
            spare.append(np.where(able & _on_its_sites(policy, windows), room, -1))
            for rule in policy.active_rules:
                by_indicator[rule.indicator].append((rule, spare[-1]))
        values = {}
        for name in sorted(by_indicator, key=lambda name: not INDICATORS[name].needs_only_counts):
            wanted = np.zeros(len(windows), bool)
            for rule, left in by_indicator[name]:
                wanted |= (left >= 0) & (kept >= _needed(rule))
            value = values[name] = np.full(len(windows), np.nan)
            value[wanted] = self._reading(name).values(self._measured(name, windows[wanted]))
            for rule, left in by_indicator[name]:
                left -= rule.weight * ~(rule.hits(value) & (closed | rule.fires_early))
        return [left >= 0 for left in spare], values

    def _hits(self, policy: Policy, windows: Windows, values: Numbers) -> Hits:
        """A rule hits at the request that crossed its limit, or at the window's close."""
        rules, close = policy.active_rules, self._close(windows)
        early = [n for n, rule in enumerate(rules) if rule.fires_early and policy.fires_early]
        passes = [rule.hits(value) for rule, value in zip(rules, values, strict=True)]
        times = np.where(passes, close, _NEVER)
        for n in early:
            name, limit = rules[n].indicator, rules[n].limit
            crossed = self._measured(name, windows[passes[n]])
            times[n, passes[n]] = self._reading(name).crossings(crossed, limit)
        weights, order = np.array([rule.weight for rule in rules]), np.argsort(times, axis=0)
        enough = np.argmax(np.cumsum(weights[order], axis=0) >= policy.threshold, axis=0)
        found = np.take_along_axis(times, order, axis=0)[enough, np.arange(len(windows))]
        hit = times <= found
        for n in early:
            name = rules[n].indicator
            so_far = self._measured(name, windows[hit[n]]).until(found[hit[n]])
            values[n, hit[n]] = self._reading(name).values(so_far)
        return Hits(windows, found, hit, values)

    def _close(self, windows: Windows) -> Numbers:
        close: Numbers = windows.start + windows.length + LATENESS_MS
        return np.where(close <= self.now, close, _NEVER)

    def _reading(self, name: str) -> Reading:
        return Reading(INDICATORS[name], self.short_gap_ms)

    def _measured(self, name: str, windows: Windows) -> Windows:
        return self.lines.measured(INDICATORS[name], windows)


def _needed(rule: Rule) -> int:
    """It cannot hit in a window with fewer kept requests of its key."""
    counts = rule.below is None and INDICATORS[rule.indicator].is_at_most_requests
    return rule.limit + 1 if counts else 1


def _fewest(policy: Policy) -> int:
    """Most keys have fewer kept requests in any window, and are never measured."""
    rules = sorted(policy.active_rules, key=_needed)
    scores = np.cumsum([rule.weight for rule in rules])
    return _needed(rules[int(np.argmax(scores >= policy.threshold))])


def _on_its_sites(policy: Policy, windows: Windows) -> Mask | bool:
    if not policy.sites:
        return True
    sites = windows.timeline.seen.text("site", windows.rows)
    return np.asarray(pc.is_in(sites, pa.array(policy.sites)))
