"""Who each address in a built log is."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from crawlwall_cli.simulator import labels_path
from evaluation.lines import Line, as_log


class Role(StrEnum):
    PLANTED = "planted"
    DISGUISED = "disguised"
    SIMULATED_CRAWLER = "simulated crawler"
    SIMULATED_PERSON = "simulated person"
    """Or a program that a site wants to let in."""
    REAL_BROWSER = "real browser"

    @property
    def is_person(self) -> bool:
        return self in (Role.SIMULATED_PERSON, Role.REAL_BROWSER)


class Label(NamedTuple):
    role: Role
    kind: str
    campaign: str = ""
    """The same for all addresses of one scraper."""


class Labelled(NamedTuple):
    lines: list[Line]
    labels: dict[str, Label]
    """By address. One that is missing could be anybody, and is not counted."""

    def write(self, log: Path) -> None:
        log.write_bytes(as_log(self.lines))
        with labels_path(log).open("w", newline="", encoding="utf-8") as file:
            rows = ((client, *label) for client, label in self.labels.items())
            csv.writer(file, lineterminator="\n").writerows([("client", *Label._fields), *rows])
