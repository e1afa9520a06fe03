"""What a run did, in lines for a terminal or a log."""

from crawlwall.model.ingest import Run
from crawlwall.model.text import counted

NOT_ROUTED = "the requests are stored, but could not be routed"

_OUTCOMES = ("kept", "filtered", "quarantined", "duplicates", "skipped")


def described(run: Run) -> list[str]:
    counts = ", ".join(
        f"{sum(getattr(source, name) for source in run.sources):,} {name}" for name in _OUTCOMES
    )
    lines = [f"Read {counted(run.messages, 'message')} from {run.topic}: {counts}."]
    lines += [incident.message for incident in run.incidents]
    if not run.caught_up:
        lines.append("Another run is reading the same topic, and goes on from here.")
    return lines
