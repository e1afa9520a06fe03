"""One run of the ingest job. An idle one starts no Spark."""

from crawlwall.lake.offsets import describe, unread
from crawlwall.lake.runs import Runs, open_runs
from crawlwall.model.errors import UsageError
from crawlwall.model.ingest import Run
from crawlwall.settings import Settings
from crawlwall_jobs.session import spark_session

BRIEF_MESSAGES = 200_000
"""Fewer are stored before the JVM's optimising compiler would repay its cost."""
_LONGEST_NAME = 255


def ingest(settings: Settings, name: str = "", master: str | None = None) -> Run:
    """Store all that Kafka holds now and the lake lacks, and record a run for `validate`.

    It may be killed, repeated or run beside another at any time.
    """
    run = _new_run(settings, name)
    with open_runs(settings) as runs:
        waiting = _backlog(run, runs, settings)
        if waiting is None:
            return run
        from crawlwall.lake.lake import open_lake
        from crawlwall_jobs.ingest.drain import drain

        brief = waiting < BRIEF_MESSAGES
        with (
            spark_session(settings, master, brief=brief, connectors=True) as spark,
            open_lake(spark, settings) as lake,
        ):
            return drain(lake, runs, run, settings)


def backlog(settings: Settings, name: str = "") -> int | None:
    """For a caller that submits the job: how many messages wait, or None if it need not.

    None means that there was nothing to do, and that an idle run is recorded.
    """
    with open_runs(settings) as runs:
        return _backlog(_new_run(settings, name), runs, settings)


def _new_run(settings: Settings, name: str) -> Run:
    if settings.kafka_topic in settings.lake_routes.values():
        raise UsageError("setting lake_routes: a route cannot lead to the topic that is read")
    return Run(name=name[:_LONGEST_NAME], topic=settings.kafka_topic)


def _backlog(run: Run, runs: Runs, settings: Settings) -> int | None:
    # A batch is recorded after all its commits, so MySQL never claims more than the lake has.
    position, topic = runs.position(run.topic), describe(settings)
    ranges, incidents = unread(position, topic)
    messages = sum(map(len, ranges.values()))
    if position is None or messages or incidents or runs.unrouted():
        return messages
    run.position, run.caught_up = topic.end, True
    runs.record(run)
    return None
