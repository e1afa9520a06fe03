"""Flume: ships the event files in the home folder, its spool folder and `flume_logs` to Kafka."""

import os
import time
from contextlib import suppress

from crawlwall.jars.java import java
from crawlwall_cli.stack.service import Program, Service
from crawlwall_edge.flume import Log, write_agent

_SILENCE_SECONDS = 10


class Flume(Service):
    name = "flume"
    backing = True

    @property
    def url(self) -> str:
        return (self.settings.home / "events").absolute().as_uri()

    @property
    def ports(self) -> dict[str, int]:
        return {}

    def programs(self) -> list[Program]:
        java()
        # With Kafka away it would wait for ever to hand over a batch that is safe in its buffer.
        return [Program(self.name, ["bundle/start", "state"], self.folder, stop_seconds=10)]

    def prepare(self) -> None:
        events, spool = (self.settings.home / name for name in ("events", "spool"))
        for folder in (events, spool):
            folder.mkdir(mode=0o700, exist_ok=True)
        logs = [Log.of_events(events), *(Log(*log) for log in self.settings.flume_logs.items())]
        write_agent(self.folder / "bundle", self.settings, logs, spool=spool)

    def problem(self, timeout: float) -> str | None:
        """Its metrics server would listen beyond loopback, so this looks at its position file."""
        state = self.folder / "state"
        with suppress(OSError, ValueError):
            os.kill(int((state / "pid").read_text()), 0)
            noted = (state / "positions" / "events.json").stat().st_mtime
            if noted > max((state / "pid").stat().st_mtime, time.time() - _SILENCE_SECONDS):
                return None
        return "it is not reading"
