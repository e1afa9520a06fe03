"""The one fold: which of a key's findings become decisions, and for how long.

The ledger runs it in its transaction and `scan` on Spark's executors. Times are in milliseconds.
"""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

# Spark's workers import this module, and need not wait for pydantic.
if TYPE_CHECKING:
    from crawlwall.detection.observations import Numbers
    from crawlwall.model.policies import Policy


REACTION_MS = 5_000
"""From a request to nginx knowing of the decision it caused: shipping, two batches, a sync."""
LONGEST_LIVE_WINDOW_MS = 15 * 60_000
SCHEDULE_MS = 5 * 60_000
"""Longer windows are scored on a schedule, by a run that takes `SCHEDULED_RUN_MS`."""
SCHEDULED_RUN_MS = 60_000
SPARED_MS = 24 * 3_600_000
"""No decision on a group applies to a client for so long after it behaved like a person."""

QUIET_MS = 24 * 3_600_000
"""A key that stays without a decision for so long is no repeater any more."""
MOST_DOUBLINGS = 3
LONGEST_REPEAT_MS = 7 * 24 * 3_600_000

_MILLISECOND = timedelta(milliseconds=1)


class Terms(NamedTuple):
    """What a policy does about a finding."""

    policy: str
    strength: int
    duration: int
    window: int

    @classmethod
    def of(cls, policy: Policy) -> Terms:
        duration, window = (length // _MILLISECOND for length in (policy.duration, policy.window))
        return cls(policy.name, policy.action.strength, duration, window)


class Claim(NamedTuple):
    """A finding, and the `rank` that its decision would have: higher is more binding."""

    terms: Terms
    window_start: int
    found_at: int
    rank: int = 0


class Sentence(NamedTuple):
    """What later findings need to know of a decision."""

    until: int
    rank: int
    strikes: int
    """Decisions in a row, up to and with this one. 0 for a lifted or manual one."""


def fold(
    claims: list[Claim], past: Iterable[Sentence] = (), now: int | None = None
) -> Iterator[tuple[int, int, Sentence]]:
    """For each claim that becomes a decision: its place in the list, when, and the sentence.

    The earliest wins, then the strongest and longest. Evidence is spent when its window starts
    before the key's last decision of at least its rank ends: those requests were refused, or
    already answered for. Without `now`, a decision is made when a job could have made it.
    """
    sentences = list(past)
    last = {claim.rank: latest(sentences, claim.rank) for claim in claims}
    order = sorted(
        (_due(claim), -claim.terms.strength, -claim.terms.duration, claim, place)
        for place, claim in enumerate(claims)
    )
    for due, _, _, claim, place in order:
        before = last[claim.rank]
        if before and claim.window_start < before.until:
            continue
        decided_at = due if now is None else now
        repeats = before.strikes if before and decided_at - before.until < QUIET_MS else 0
        until = decided_at + _lengthened(claim.terms.duration, repeats)
        sentence = Sentence(until, claim.rank, repeats + 1)
        for rank, other in last.items():
            last[rank] = latest([sentence, other] if other else [sentence], rank)
        yield place, decided_at, sentence


def latest(sentences: Iterable[Sentence], rank: int) -> Sentence | None:
    """The decision whose end a finding of this rank has to wait for."""
    return max((sentence for sentence in sentences if sentence.rank >= rank), default=None)


def _due(claim: Claim) -> int:
    known = claim.found_at + REACTION_MS
    if claim.terms.window <= LONGEST_LIVE_WINDOW_MS:
        return known
    return after_next_run(known)


def after_next_run[Times: (int, Numbers)](time: Times) -> Times:
    after: Times = time + -time % SCHEDULE_MS + SCHEDULED_RUN_MS
    return after


def _lengthened(duration: int, repeats: int) -> int:
    return max(duration, min(duration << min(repeats, MOST_DOUBLINGS), LONGEST_REPEAT_MS))
