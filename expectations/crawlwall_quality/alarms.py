"""The alarms on an ingest run and on the web servers that fed it. None closes the gate."""

from datetime import timedelta
from statistics import median

from crawlwall.model.ingest import History, Run
from crawlwall.model.quality import ServerProfile
from crawlwall_quality.checks import AT_MOST, WITHIN_ALLOWANCE, Definition
from crawlwall_quality.judging import Subjects

SKEW_SECONDS = 120
VOLUME_FACTOR = 10

_FEWEST_USUAL_RUNS = 6
_FEWEST_MESSAGES = 1000
"""Below this, chance and a single visitor change the volume tenfold."""
_STEADY_FOR_SECONDS = 120
_MINUTE = timedelta(minutes=1)


def _alarm(name: str, description: str, figure: str, limit: str | int, message: str) -> Definition:
    """The limit is a number, or another figure."""
    if isinstance(limit, int):
        arguments: dict[str, object] = {"column": figure, "max_value": limit}
        return Definition(name, description, AT_MOST, arguments, message, closes_gate=False)
    arguments = {"column_A": limit, "column_B": figure, "or_equal": True}
    return Definition(name, description, WITHIN_ALLOWANCE, arguments, message, closes_gate=False)


RUN_ALARMS = (
    _alarm(
        "no_messages_lost",
        "The topic still held everything after the last run's offsets",
        "losses",
        0,
        "Messages were lost, or may have been, before they reached the lake. Run ingest more "
        "often than Kafka's retention, and drain a topic before deleting it.",
    ),
    _alarm(
        "fresh",
        "The newest request is recent",
        "quiet_seconds",
        "quiet_seconds_allowed",
        "No request has reached Kafka for {quiet_minutes:,} minutes. Check the collectors and "
        "Flume. If the sites are this quiet at times, raise the setting `lake_silence`.",
    ),
    _alarm(
        "no_drop_in_volume",
        f"The volume is at least 1/{VOLUME_FACTOR} of that of the latest runs",
        "fewest_messages",
        "messages",
        "{messages:,} messages came, where the latest runs suggest {expected:,}. Check the "
        "collectors and Flume.",
    ),
    _alarm(
        "no_surge_in_volume",
        f"The volume is at most {VOLUME_FACTOR} times that of the latest runs",
        "messages",
        "most_messages",
        "{messages:,} messages came, where the latest runs suggest {expected:,}. It may be a "
        "flood, a drained backlog, or a log that is being sent again.",
    ),
)

SERVER_ALARMS = (
    _alarm(
        "no_silent_servers",
        "Every server of the last day still sends requests",
        "silent_seconds",
        "silent_seconds_allowed",
        "Nothing has come from this server for {silent_minutes:,} minutes. Check its collector, "
        "its Flume and its log rotation. If it was retired, this alarm ends after a day.",
    ),
    _alarm(
        "no_clock_ahead",
        f"No request is dated more than {SKEW_SECONDS} s after Kafka received it",
        "seconds_ahead",
        SKEW_SECONDS,
        "Requests are dated up to {seconds_ahead:,} s after Kafka received them. Check this "
        "server's clock and time zone, and the broker's.",
    ),
    _alarm(
        "no_clock_behind",
        f"No server's requests are steadily dated more than {SKEW_SECONDS} s before their arrival",
        "seconds_behind",
        SKEW_SECONDS,
        "Requests are steadily dated {seconds_behind:,} s before Kafka received them. Check this "
        "server's clock and time zone; if those are right, its shipper is not catching up.",
    ),
)


def of_run(run: Run, history: History, silence: timedelta) -> Subjects:
    """A run that was cut short did not see all there was, so it tells nothing of what is absent."""
    newest = max([history.last_received, *(server.last_received for server in run.servers)])
    quiet = max(run.started_at - newest, timedelta(0)) if run.caught_up else timedelta(0)
    expected = run.messages
    if run.caught_up and history.since_last_run and len(history.rates) >= _FEWEST_USUAL_RUNS:
        expected = round(median(history.rates) * history.since_last_run.total_seconds())
    row = {
        "losses": sum(incident.is_loss for incident in run.incidents),
        **_length("quiet", quiet, silence),
        "messages": run.messages,
        "expected": expected,
        "fewest_messages": expected // VOLUME_FACTOR if expected >= _FEWEST_MESSAGES else 0,
        "most_messages": max(expected, _FEWEST_MESSAGES) * VOLUME_FACTOR,
    }
    return Subjects("run", [run.topic], [row], RUN_ALARMS)


def of_servers(run: Run, history: History, silence: timedelta) -> Subjects:
    heard = {server.server: server for server in run.servers}
    names = sorted(heard.keys() | (history.last_seen.keys() if run.caught_up else ()))
    rows = []
    for name in names:
        server = heard.get(name)
        silent = timedelta(0) if server else run.started_at - history.last_seen[name]
        rows.append(
            {
                **_length("silent", silent, silence),
                "seconds_ahead": round(max(-server.least_delay, 0)) if server else 0,
                "seconds_behind": _behind(server) if server else 0,
            }
        )
    return Subjects("server", names, rows, SERVER_ALARMS)


def _behind(server: ServerProfile) -> int:
    """A slow clock delays every request alike. A backlog comes in a burst, or its delay shrinks."""
    span = (server.last_received - server.first_received).total_seconds()
    # Draining at 1.2 times the rate of writing spreads the delays by span / 17.
    steady = span >= _STEADY_FOR_SECONDS and server.delay_deviation <= span / 20
    return round(max(server.least_delay, 0)) if steady else 0


def _length(name: str, length: timedelta, allowed: timedelta) -> dict[str, int]:
    return {
        f"{name}_seconds": int(length.total_seconds()),
        f"{name}_seconds_allowed": int(allowed.total_seconds()),
        f"{name}_minutes": length // _MINUTE,
    }
