"""What is worth an alert: a text for each problem, under a key that lasts as long as it does."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from datetime import timedelta

from redis import Redis

from crawlwall.decisions.breaker import trips
from crawlwall.decisions.edges import Edge, edges, sync_is_running
from crawlwall.decisions.ledger import Ledger
from crawlwall.health import LiveStatus, live_status
from crawlwall.model.ingest import Run
from crawlwall.model.quality import Problem
from crawlwall.model.text import counted
from crawlwall.rules.redis_client import asking, redis_at
from crawlwall.rules.store.database import OutageError
from crawlwall.settings import Settings

LONGEST_LAG_SECONDS = 60
LONGEST_SYNC_AGE_SECONDS = 60
RETIRED_AFTER = timedelta(days=1)

Problems = dict[str, str]


@dataclass
class Counters:
    """An nginx counts from its start, so only a rise is news."""

    before: dict[str, int]
    now: dict[str, int] = field(init=False)

    def __post_init__(self) -> None:
        self.now = dict(self.before)

    def rise(self, key: str, count: int) -> int:
        before = self.before.get(key, 0)
        if count:
            self.now[key] = count
        else:
            self.now.pop(key, None)
        return count - before if count >= before else count


def of_collectors(settings: Settings, counters: Counters) -> Problems:
    try:
        with closing(redis_at(settings.redis_address())) as redis:
            reports = _in_service(redis)
    except OutageError as error:
        return {"redis": f"The collectors' reports cannot be read. {error}"}
    return {
        f"dropped {name}": f"The collector on {name} dropped {counted(dropped, 'event')}. "
        "Check its disk, and that Flume is shipping its files."
        for name, edge in reports.items()
        if (dropped := counters.rise(f"dropped {name}", edge.dropped_events))
    }


def of_ingest(runs: Iterable[Run]) -> Problems:
    problems: Problems = {}
    for run in runs:
        problems |= _of_quality(run.quality.problems if run.quality else ())
        # Each loss is a new one, however soon after the last.
        losses = [incident.message for incident in run.incidents if incident.is_loss]
        problems |= {f"loss {run.id} {n}": f"{run.topic}: {text}" for n, text in enumerate(losses)}
    return problems


def of_enforcement(settings: Settings, counters: Counters) -> Problems:
    problems: Problems = {}
    with closing(Ledger.open(settings)) as ledger:
        try:
            problems |= {f"breaker {trip.site}": str(trip) for trip in trips(ledger)}
        except OutageError as error:
            problems["mysql"] = str(error)
        try:
            with asking(ledger.redis) as redis:
                problems |= _of_live(live_status(redis))
            if not sync_is_running(redis):
                problems["sync"] = (
                    "`crawlwall sync` is not keeping Redis equal to the ledger, so nginx may "
                    "miss decisions."
                )
            for name, edge in _in_service(redis).items():
                problems |= _of_edge(name, edge, counters)
        except OutageError as error:
            problems["redis"] = str(error)
    return problems


def _of_live(status: LiveStatus | None) -> Problems:
    if status is None:
        return {"live": "The live job is not running, so short windows lead to no decision."}
    problems = _of_quality(status.withheld)
    if status.errors:
        problems["live errors"] = f"The live job reports: {' '.join(status.errors)}"
    if status.lag_seconds > LONGEST_LAG_SECONDS:
        problems["live lag"] = (
            f"The live job is {status.lag_seconds:,.0f} s behind, with "
            f"{counted(status.lag_events, 'message')} waiting."
        )
    return problems


def _of_edge(name: str, edge: Edge, counters: Counters) -> Problems:
    problems: Problems = {}
    if not edge.synced_at:
        problems[f"age {name}"] = f"nginx on {name} has never synced its decisions."
    elif edge.age_seconds > LONGEST_SYNC_AGE_SECONDS:
        problems[f"age {name}"] = (
            f"nginx on {name} last synced {edge.age_seconds:,.0f} s ago. Check that it runs and "
            "reaches Redis. If it was retired, this ends after a day."
        )
    if edge.overflow:
        problems[f"overflow {name}"] = (
            f"nginx on {name} has no room for {counted(edge.overflow, 'decision')}. "
            "Raise `--capacity` of `crawlwall bundle`."
        )
    if errors := counters.rise(f"errors {name}", edge.errors):
        problems[f"errors {name}"] = (
            f"nginx on {name} met {counted(errors, 'error')} in Crawlwall's Lua. See its error log."
        )
    return problems


def _of_quality(found: Iterable[Problem]) -> Problems:
    return {
        f"{each.check} {each.source}": f"{'Withholding the decisions of ' * each.closes_gate}{each}"
        for each in found
    }


def _in_service(redis: Redis) -> dict[str, Edge]:
    return {
        name: edge
        for name, edge in edges(redis).items()
        if not edge.synced_at or edge.age_seconds < RETIRED_AFTER.total_seconds()
    }
