import pytest

from evaluation.browsers import possible_browsers, real_browsers
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import parsed
from tests.evaluation.site import CRAWLER, FIREFOX, ORIGIN, visit
from tests.rows import combined

CLIENT = "24.1.0.1"


def line(target, referer="-"):
    return combined(target, client=CLIENT, referer=referer, agent=FIREFOX)


@pytest.mark.parametrize(
    "lines",
    [
        visit(CLIENT),
        [line("/a", "https://www.google.com/")],
        [*visit(CLIENT), *(line(f"/page/{n}") for n in range(1000))],
    ],
    ids=["loads assets", "comes from a search", "however fast"],
)
def test_a_browser_is(lines):
    assert list(real_browsers(list(parsed(lines)))) == [CLIENT]


@pytest.mark.parametrize(
    "lines",
    [
        visit(CLIENT, agent=CRAWLER),
        visit(CLIENT, agent="curl/8.14.1"),
        visit("66.249.66.1"),
        [*visit(CLIENT), line("/robots.txt")],
        [*visit(CLIENT), line("/", "http://top-seo.example/")],
        [line("/a"), line("/site.css", f"{ORIGIN}/never-opened")],
        [line("/a", "http://www.google.com")],
    ],
)
def test_no_browser_is(lines):
    assert not real_browsers(list(parsed(lines)))


def test_an_unlabelled_address_that_only_lacks_a_sign_is_a_possible_browser():
    bare = list(parsed([line("/a")]))
    prober = list(parsed([line("/a"), line("/robots.txt")]))
    planted = {CLIENT: Label(Role.PLANTED, "slow")}

    assert possible_browsers(Labelled(bare, {})) == {CLIENT}
    assert not possible_browsers(Labelled(bare, planted))
    assert not possible_browsers(Labelled(prober, {}))
