"""Batch after batch, up to where the topic ended when the run began."""

from collections.abc import Iterator, Mapping

from crawlwall.lake import erasures, offsets
from crawlwall.lake.lake import Lake
from crawlwall.lake.progress import Cursor
from crawlwall.lake.runs import Runs
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.ingest import Incident, Position, Run
from crawlwall.model.text import counted
from crawlwall.rules.sources import resolve
from crawlwall.settings import Settings
from crawlwall_jobs.ingest.batch import Batch, stage
from crawlwall_jobs.ingest.routing import route


def drain(lake: Lake, runs: Runs, run: Run, settings: Settings) -> Run:
    """The run as recorded. One that is overtaken by another stops, and leaves the rest to that."""
    run = _stored(lake, runs, run, settings)
    runs.record(run)
    route(lake, runs, settings)
    return run


def _stored(lake: Lake, runs: Runs, run: Run, settings: Settings) -> Run:
    with erasures.holding(runs.database):
        cursor = Cursor(lake, runs)
    rules = resolve("current", settings)
    position = cursor.progress.positions.get(run.topic)
    # After the position, which could otherwise lie past the end and look like a lost tail.
    topic = goal = offsets.describe(settings)
    while not run.caught_up:
        ranges, incidents = offsets.unread(position, topic)
        ranges = {n: _up_to(ranges[n], held.stop) for n, held in goal.held.items()}
        if position and not incidents and not any(ranges.values()):
            return run.model_copy(update={"position": position, "caught_up": True})
        part, number = offsets.first_part(ranges, settings.lake_batch_messages), cursor.next_batch()
        with erasures.holding(runs.database) as hold:
            tombstones = erasures.tombstones(runs.database)
            batch = stage(lake, number, part, rules, tombstones, settings)
            topic = offsets.describe(settings)
            if topic.id != goal.id:
                raise CrawlwallError(f"{run.topic} was created anew during the run; run it again")
            topic = topic._replace(held={n: topic.held[n] for n in goal.held})
            incidents += _left_out(batch, part, topic.held)
            position = Position(topic_id=goal.id, offsets={n: r.stop for n, r in part.items()})
            grown = run.model_copy(
                update={
                    "position": position,
                    "first_batch": run.first_batch or number,
                    "last_batch": number,
                    "caught_up": part == ranges,
                    "rule_set": rules.stamp,
                    "unrouted": bool(settings.lake_routes),
                    "incidents": [*run.incidents, *incidents],
                }
            )
            grown.add(batch.sources, batch.servers)
            hold.confirm()
            if not cursor.advance(grown, batch.requests, batch.rejects):
                break
        run = grown
    return run


def _left_out(
    batch: Batch, part: Mapping[int, range], held: Mapping[int, range]
) -> Iterator[Incident]:
    missing = sum(map(len, part.values())) - sum(source.lines for source in batch.sources)
    if missing and any(held[n].start > each.start for n, each in part.items()):
        yield Incident(message=f"Up to {missing:,} messages left Kafka while they were being read.")
    if batch.erased:
        message = f"Skipped {counted(batch.erased, 'message')} of people who were erased."
        yield Incident(message=message, is_loss=False)


def _up_to(unread: range, goal: int) -> range:
    return range(unread.start, max(unread.start, min(unread.stop, goal)))
