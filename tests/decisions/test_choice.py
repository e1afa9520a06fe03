from hypothesis import given
from hypothesis import strategies as st

from crawlwall.decisions.choice import QUIET_MS, Claim, Terms, fold

HOUR = 3_600_000


def lengths(duration, pauses):
    """Of the decisions on a key that is found again after each pause."""
    past, clock, found = [], 0, []
    for pause in pauses:
        clock += pause
        [(_, _, sentence)] = fold([Claim(Terms("p", 0, duration, 1), clock, clock)], past, clock)
        found.append((sentence.until - clock) / HOUR)
        past, clock = [*past, sentence], sentence.until
    return found


def test_a_repeater_gets_twice_as_long_up_to_eight_times_and_is_forgotten():
    assert lengths(HOUR, [0, 0, 0, 0, QUIET_MS - 1, QUIET_MS, 0]) == [1, 2, 4, 8, 8, 1, 2]


def test_repeating_adds_nothing_beyond_a_week():
    assert lengths(100 * HOUR, [0, 0, 0]) == [100, 168, 168]
    assert lengths(500 * HOUR, [0, 0]) == [500, 500]


claims = st.lists(
    st.builds(
        lambda strength, duration, start, delay, rank: Claim(
            Terms(f"p{strength}{duration}", strength, duration * 1000, 9000),
            start * 1000,
            (start + delay) * 1000,
            rank,
        ),
        *(st.integers(*bounds) for bounds in [(0, 2), (1, 9), (0, 99), (0, 8), (0, 2)]),
    ),
    unique=True,
)


def outcome(some, past=()):
    return [(some[place], sentence) for place, _, sentence in fold(some, past)]


@given(claims)
def test_a_less_binding_finding_changes_nothing_for_a_more_binding_one(some):
    binding = [claim for claim in some if claim.rank == 2]
    assert [pair for pair in outcome(some) if pair[0].rank == 2] == outcome(binding)


@given(claims, st.integers(0, 110_000))
def test_neither_order_nor_a_batch_boundary_changes_the_decisions(some, boundary):
    first = outcome([claim for claim in some if claim.found_at < boundary])
    rest = [claim for claim in reversed(some) if claim.found_at >= boundary]
    assert first + outcome(rest, [sentence for _, sentence in first]) == outcome(some)
