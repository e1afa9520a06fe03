from random import Random

from crawlwall_cli.simulator.visitors import KINDS
from evaluation import details, judges
from evaluation.figures import tallies
from evaluation.simulated import simulated


def test_a_scan_stops_every_kind_of_crawler_and_no_person(tmp_path):
    labelled = simulated(Random(0), lines=12_000, fewest=300)
    labelled.write(tmp_path / "access.log")

    stops = judges.crawlwall(tmp_path / "access.log", tmp_path / "scan")

    details.write_people(tmp_path / "people.csv", labelled, stops, tmp_path / "scan")
    assert (tmp_path / "people.csv").read_text().splitlines()[1:] == []
    counted = tallies("shop", labelled, {"scan": stops})
    assert {tally.label.kind for tally in counted} == set(KINDS)
    crawlers = {kind.name for kind in KINDS.values() if kind.is_crawler}
    # Bookings that are never paid show in the reports, not in a log.
    assert {t.label.kind for t in counted if t.stopped["scan"]} >= crawlers - {"seat-holder"}
