"""Runs Crawlwall and CrowdSec on a log, and says which requests each would have stopped."""

import csv
import hashlib
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from crawlwall.model.errors import CrawlwallError
from evaluation.labels import Labelled
from evaluation.lines import as_log, is_page

BAN_SECONDS = 4 * 3600
"""CrowdSec's default."""


class Stops(NamedTuple):
    pages: Counter[str]
    """Stopped page requests by address. It has every address with any request stopped."""
    firsts: Mapping[str, Mapping[str, str]]
    """The verdict on each address's first stopped request."""


def crawlwall(log: Path, out: Path) -> Stops:
    """`scan` with its defaults, and without the settings of whoever runs this."""
    program = Path(sys.executable).with_name("crawlwall")
    environment = {k: v for k, v in os.environ.items() if not k.startswith("CRAWLWALL_")}
    with tempfile.TemporaryDirectory(prefix="crawlwall-") as home:
        environment["CRAWLWALL_HOME"] = home
        _run([program, "scan", log, "--out", out, "--verdicts"], environment)
    return read_verdicts(out / "verdicts.csv")


def read_verdicts(file: Path) -> Stops:
    pages: Counter[str] = Counter()
    firsts: dict[str, Mapping[str, str]] = {}
    with file.open(newline="", encoding="utf-8") as rows:
        for row in csv.DictReader(rows):
            if row["action"] != "allow":
                pages[row["client"]] += is_page(row["target"])
                firsts.setdefault(row["client"], row)
    return Stops(pages, firsts)


def crowdsec(replay: Path, labelled: Labelled, cache: Path) -> Stops:
    """`replay LOG` prints `address,time` for each ban.

    That takes 5 ms a line, so its output is kept, and since CrowdSec judges each address alone,
    those without a label are left out.
    """
    lines = [line for line in labelled.lines if line.client in labelled.labels]
    content = as_log(lines)
    kept = cache / f"{hashlib.sha256(content).hexdigest()}.csv"
    if not kept.exists():
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            log, draft = Path(scratch, "access.log"), Path(scratch, "bans.csv")
            log.write_bytes(content)
            draft.write_text(_run([replay, log], os.environ))
            draft.replace(kept)
    bans = defaultdict(list)
    for client, time in csv.reader(kept.read_text().splitlines()):
        bans[client].append(datetime.fromisoformat(time).timestamp())
    # Pages only, since a scan gives no verdict on assets.
    banned = (
        line.client
        for line in lines
        if any(0 < line.epoch - start < BAN_SECONDS for start in bans.get(line.client, ()))
        and is_page(line.target)
    )
    return Stops(Counter(banned), {})


def _run(command: Sequence[str | Path], environment: Mapping[str, str]) -> str:
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        raise CrawlwallError(f"{' '.join(map(str, command))} failed:\n{done.stderr[-2000:]}")
    return done.stdout
