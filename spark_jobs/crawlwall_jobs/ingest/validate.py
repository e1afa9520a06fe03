"""The quality gate over the runs' records. It needs only MySQL."""

from crawlwall.lake.runs import open_runs
from crawlwall.model.ingest import Run
from crawlwall.settings import Settings
from crawlwall_quality import alarms, quick
from crawlwall_quality.judging import judge, sources


def validate(settings: Settings) -> list[Run]:
    """Judge every run that awaits it, and give those runs, oldest first, with their `quality`."""
    with open_runs(settings) as runs:
        waiting = runs.unjudged()
        for run in waiting:
            history = runs.history(run)
            kinds = (
                sources(run.sources, streamed=True),
                alarms.of_run(run, history, settings.lake_silence),
                alarms.of_servers(run, history, settings.lake_silence),
            )
            if run.messages:
                from crawlwall_quality.gate import validated

                run.quality = validated(*kinds)
            else:
                # Great Expectations' import would be most of an idle run.
                run.quality = judge(quick.evaluate, *kinds)
            runs.judge(run, run.quality)
    return waiting
