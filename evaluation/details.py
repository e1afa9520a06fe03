"""The files that say who was wrongly stopped, and how much of each crawl got through."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address, ip_network
from pathlib import Path

from evaluation.figures import Tally
from evaluation.judges import Stops
from evaluation.labels import Label, Labelled


def write_crawlers(file: Path, tallies: Sequence[Tally]) -> None:
    crawls = sorted((t for t in tallies if not t.label.role.is_person), key=_largest_first)
    rows = ((*t.label, t.total, *t.stopped.values()) for t in crawls)
    _write(file, (*Label._fields, "pages", *tallies[0].stopped), rows)


def write_people(file: Path, labelled: Labelled, stops: Stops, scan: Path) -> None:
    """Each stopped person's first stopped request, and the decision behind it."""
    with (scan / "decisions.csv").open(newline="", encoding="utf-8") as text:
        decisions = list(csv.DictReader(text))
    rows = []
    for client, verdict in stops.firsts.items():
        label = labelled.labels.get(client)
        if label and label.role.is_person:
            decision = _behind(verdict, decisions)
            why = (decision.get(name, "") for name in ("scope", "key", "policy", "reason"))
            first = (verdict[name] for name in ("time", "target", "action"))
            rows.append((client, label.role, label.kind, stops.pages[client], *first, *why))
    header = "client role kind pages time target action scope key policy reason"
    _write(file, header.split(), rows)


def _behind(
    verdict: Mapping[str, str], decisions: Sequence[Mapping[str, str]]
) -> Mapping[str, str]:
    """A decision on the address or its network. Failing that, the latest on a group."""
    in_force = [d for d in decisions if d["decided_at"] <= verdict["time"] <= d["until"]]
    own = [d for d in in_force if d["scope"] != "group" and _covers(d["key"], verdict["client"])]
    return (own or [d for d in in_force if d["scope"] == "group"] or [{}])[-1]


def _covers(key: str, client: str) -> bool:
    try:
        return ip_address(client) in ip_network(key)
    except ValueError:  # A host name.
        return False


def _largest_first(tally: Tally) -> tuple[str, int]:
    return tally.label.role, -tally.total


def _write(file: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with file.open("w", newline="", encoding="utf-8") as text:
        csv.writer(text, lineterminator="\n").writerows([header, *rows])
