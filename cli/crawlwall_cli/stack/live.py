"""The live job, and the process that keeps Redis equal to the ledger and serves the metrics."""

import sysconfig
from datetime import UTC, datetime, timedelta
from pathlib import Path

from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import Program, Service

_SILENCE = timedelta(seconds=5)


class Live(Service):
    name = "live"

    @property
    def local(self) -> bool:
        return not self.settings.live_elsewhere

    @property
    def url(self) -> str:
        return f"http://{LOOPBACK}:{self.settings.metrics_port}/metrics"

    @property
    def ports(self) -> dict[str, int]:
        return {"metrics_port": self.settings.metrics_port}

    def programs(self) -> list[Program]:
        crawlwall = str(Path(sysconfig.get_path("scripts"), "crawlwall"))
        return [Program(job, [crawlwall, job], self.folder) for job in ("sync", "live")]

    def prepare(self) -> None:
        """Both make what they need."""

    def problem(self, timeout: float) -> str | None:
        from redis import RedisError

        from crawlwall.health import connect, live_status

        try:
            with connect(self.settings, timeout) as redis:
                status = live_status(redis)
        except RedisError as error:
            return f"cannot ask Redis: {error}"
        if not status or status.reported_at < datetime.now(UTC) - _SILENCE:
            return "it has not reported"
        return next(iter(status.errors), None if status.ready else "starting")
