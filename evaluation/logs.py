"""The labelled logs. The same inputs give the same bytes."""

import heapq
from enum import StrEnum
from pathlib import Path
from random import Random

from crawlwall_cli.simulator.deployments import with_assets_on_a_cdn, without_referers
from evaluation.browsers import Agents, real_browsers
from evaluation.disguise import disguised
from evaluation.labels import Label, Labelled, Role
from evaluation.lines import read
from evaluation.plant import planted
from evaluation.simulated import Deployment, simulated


class Part(StrEnum):
    TUNING = "tuning"
    HELD_OUT = "held-out"


REAL = {"blogs-2016": 2, "small-business": 1}
"""Each with how many times every campaign is planted in it."""
SIMULATED: dict[str, Deployment] = {
    "shop": iter,
    "shop-cdn": with_assets_on_a_cdn,
    "shop-no-referers": without_referers,
}


def real_log(data: Path, name: str) -> Path:
    return data / "logs" / f"{name}.log.gz"


def build(part: Part, name: str, data: Path, seed: int) -> Labelled:
    random = Random(f"{part} {name} {seed}")
    if name in SIMULATED:
        return simulated(random, lines=20_000, fewest=1500, deployment=SIMULATED[name])
    whole = list(read(real_log(data, name)))
    middle = whole[len(whole) // 2].epoch
    lines = [line for line in whole if (line.epoch < middle) == (part is Part.TUNING)]
    browsers = real_browsers(lines)
    agents = Agents(browsers)
    hidden = disguised(lines, agents, random)
    scrapers = planted(hidden.lines, agents, random, REAL[name])
    labels = dict.fromkeys(browsers, Label(Role.REAL_BROWSER, "browser"))
    mixed = heapq.merge(hidden.lines, scrapers.lines, key=lambda line: line.epoch)
    return Labelled(list(mixed), labels | hidden.labels | scrapers.labels)
