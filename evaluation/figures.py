"""The shares that are reported, and their targets."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import mean
from typing import NamedTuple

from evaluation.judges import Stops
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import is_page

AT_LEAST = {Role.PLANTED: 0.9, Role.DISGUISED: 0.5}
AT_MOST = {Role.SIMULATED_PERSON: 0.0, Role.REAL_BROWSER: 0.005}


class Tally(NamedTuple):
    """Of one label in one log: its people or, for crawlers, its page requests."""

    log: str
    label: Label
    total: int
    stopped: Mapping[str, int]
    """By judge."""


def tallies(log: str, labelled: Labelled, stops: Mapping[str, Stops]) -> list[Tally]:
    pages = Counter(line.client for line in labelled.lines if is_page(line.target))
    clients = defaultdict(list)
    for client, label in labelled.labels.items():
        clients[label].append(client)

    def count(label: Label, requests: Counter[str]) -> int:
        if label.role.is_person:
            return sum(client in requests for client in clients[label])
        return sum(requests[client] for client in clients[label])

    return [
        Tally(log, label, total, {judge: count(label, by.pages) for judge, by in stops.items()})
        for label in clients
        if (total := count(label, pages))
    ]


def share(alike: Sequence[Tally], judge: str) -> float:
    """Of one role. Each planted or simulated campaign weighs the same, whatever its size."""
    if alike[0].label.role in (Role.PLANTED, Role.SIMULATED_CRAWLER):
        return mean(tally.stopped[judge] / tally.total for tally in alike)
    return sum(tally.stopped[judge] for tally in alike) / sum(tally.total for tally in alike)


def by_role(every: Iterable[Tally]) -> dict[Role, list[Tally]]:
    roles: dict[Role, list[Tally]] = {role: [] for role in Role}
    for tally in every:
        roles[tally.label.role].append(tally)
    return {role: alike for role, alike in roles.items() if alike}


def meets_target(role: Role, stopped: float) -> bool:
    return AT_LEAST.get(role, 0) <= stopped <= AT_MOST.get(role, 1)
