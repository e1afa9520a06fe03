from itertools import islice
from random import Random

import pytest

from evaluation.graph import Graph, Order
from tests.evaluation.site import LINKS, ORIGIN


@pytest.mark.parametrize(
    ("order", "linked"),
    [
        (Order.DEPTH, ["/", "/b", "/b/1", "/a", "/a/1"]),
        (Order.BREADTH, ["/", "/a", "/b", "/a/1", "/b/1"]),
        (Order.RANK, ["/", "/a", "/b/1", "/a/1", "/b"]),
    ],
)
def test_a_walk_follows_links_then_takes_the_rest_and_starts_again(site, order, linked):
    steps = list(islice(Graph(site).walk(order, Random(0)), 12))
    assert [step.target for step in steps] == [*linked, "/unlinked"] * 2
    assert {(step.found_on.removeprefix(ORIGIN), step.target) for step in steps[1:5]} < set(LINKS)
    assert steps[0].assets == [("/site.css", 512)]
