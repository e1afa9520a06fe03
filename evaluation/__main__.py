"""Builds labelled logs, scans them, and prints who was stopped. Exit 1 if a target is missed."""

import argparse
import os
import signal
import sys
from pathlib import Path

from crawlwall.model.errors import CrawlwallError
from evaluation import details, judges, logs
from evaluation.browsers import possible_browsers
from evaluation.figures import Tally, by_role, meets_target, share, tallies
from evaluation.logs import Part
from evaluation.table import CRAWLWALL, CROWDSEC, render

_DATA, _REPLAY = "CRAWLWALL_TEST_DATA", "CRAWLWALL_CROWDSEC_REPLAY"
_LOGS = (*logs.REAL, *logs.SIMULATED)


def main() -> int:
    arguments = _arguments()
    data, names = Path(os.environ.get(_DATA, "")), []
    for name in dict.fromkeys(arguments.logs or _LOGS):
        if name in logs.SIMULATED or logs.real_log(data, name).is_file():
            names.append(name)
        else:
            _note(f"Skipping {name}: {_DATA} does not name a folder with logs/{name}.log.gz")
    if not names:
        raise CrawlwallError("there is no log to judge")
    replay = None if arguments.no_crowdsec or arguments.build_only else _replay()
    missed = False
    for part in [Part(arguments.part)] if arguments.part else Part:
        every = [tally for name in names for tally in _judge(part, name, data, replay, arguments)]
        if every:
            print(f"### {part.capitalize()}\n\n{render(every)}\n", flush=True)
        for role, alike in by_role(every).items():
            missed |= not meets_target(role, share(alike, CRAWLWALL))
    _note(f"The logs and details are in {arguments.out}")
    return int(missed)


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m evaluation", description=__doc__)
    add = parser.add_argument
    add("logs", nargs="*", metavar="LOG", help=f"{', '.join(_LOGS)}; default all")
    add("--part", choices=[part.value for part in Part], help="default both")
    add("--seed", type=int, default=0, help="another gives other campaigns and visitors")
    add("--out", type=Path, default=Path(__file__).resolve().parent.parent / "build" / "eval")
    add("--no-crowdsec", action="store_true", help="leave out the held-out part's comparison")
    add("--build-only", action="store_true", help="write the logs and their labels, and stop")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.logs if name not in _LOGS]:
        parser.error(f"unknown log {unknown[0]!r}; use {', '.join(_LOGS)}")
    return arguments


def _replay() -> Path | None:
    script = Path(os.environ.get(_REPLAY, ""))
    if script.is_file():
        return script.absolute()
    _note(f"Skipping CrowdSec: {_REPLAY} does not name its replay script")
    return None


def _judge(
    part: Part, name: str, data: Path, replay: Path | None, arguments: argparse.Namespace
) -> list[Tally]:
    folder = arguments.out / part / name
    folder.mkdir(parents=True, exist_ok=True)
    crawlers, people = folder / "crawlers.csv", folder / "people.csv"
    for stale in (crawlers, people):
        stale.unlink(missing_ok=True)
    labelled, log = logs.build(part, name, data, arguments.seed), folder / "access.log"
    labelled.write(log)
    _note(f"{part} {name}: {len(labelled.lines):,} lines")
    if arguments.build_only:
        return []
    stops = {CRAWLWALL: judges.crawlwall(log, folder / "scan")}
    if unknown := possible_browsers(labelled):
        stopped = len(unknown & stops[CRAWLWALL].pages.keys())
        _note(f"{part} {name}: {stopped:,} of {len(unknown):,} possible browsers were stopped")
    if replay and part is Part.HELD_OUT:
        stops[CROWDSEC] = judges.crowdsec(replay, labelled, arguments.out / "crowdsec")
    counted = tallies(name, labelled, stops)
    details.write_crawlers(crawlers, counted)
    details.write_people(people, labelled, stops[CRAWLWALL], folder / "scan")
    return counted


def _note(text: str) -> None:
    print(text, file=sys.stderr)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except (CrawlwallError, OSError) as error:
        sys.exit(f"Error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
