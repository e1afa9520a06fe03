from collections import Counter

from evaluation.figures import tallies
from evaluation.judges import Stops
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import parsed
from evaluation.table import CRAWLWALL, CROWDSEC, render
from tests.rows import combined

CLIENTS = {
    "large": (90, Label(Role.PLANTED, "burst", "one")),
    "small": (10, Label(Role.PLANTED, "burst", "another")),
    "big": (30, Label(Role.DISGUISED, "disguised", "abot")),
    "tiny": (10, Label(Role.DISGUISED, "disguised", "bbot")),
    "reader": (50, Label(Role.SIMULATED_PERSON, "tabs")),
    "shopper": (1, Label(Role.SIMULATED_PERSON, "shopper")),
}


def test_campaigns_weigh_the_same_and_one_request_stops_a_person():
    lines = [combined(client=name) for name, (pages, _) in CLIENTS.items() for _ in range(pages)]
    lines += [combined("/a.png", client="big"), combined(client="unlabelled")]
    labelled = Labelled(list(parsed(lines)), {name: each[1] for name, each in CLIENTS.items()})
    stops = {
        CRAWLWALL: Stops(Counter(large=90, big=20, reader=1, unlabelled=1), {}),
        CROWDSEC: Stops(Counter(small=5), {}),
    }

    assert render(tallies("log", labelled, stops)).splitlines()[2:] == [
        "| **Planted** | 100 pages | 50.0% / 25.0% | 50.0% / 25.0% | ≥ 90%: **missed** |",
        "| **Disguised** | 40 pages | 50.0% / 0.0% | 50.0% / 0.0% | ≥ 50%: met |",
        "| **Simulated people** | 2 clients | 1 (50.00%) / 0 | 1 (50.00%) / 0 | 0: **missed** |",
        "| `tabs` | 1 client | 1 (100.00%) / 0 | 1 (100.00%) / 0 |  |",
    ]
