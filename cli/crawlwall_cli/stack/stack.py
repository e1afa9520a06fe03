"""Starting, stopping and checking a set of services."""

import fcntl
import socket
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import Program, Service
from crawlwall_cli.stack.supervisor import Supervisor

_START_SECONDS = 300
_PATIENT_TIMEOUT = 5.0
_QUIET_SECONDS = 15


class Stack:
    def __init__(
        self, home: Path, services: Sequence[Service], environment: Mapping[str, str] | None = None
    ) -> None:
        """Every program gets the `environment`, so a change in it restarts them."""
        self.environment = environment or {}
        self.home = home
        self.services = services
        self.supervisor = Supervisor(home / "stack")

    def up(
        self,
        progress: Callable[[str], None] = lambda text: None,
        once_backed: Callable[[], object] = lambda: None,
    ) -> None:
        """Return once every local service is healthy. A start that fails leaves nothing running.

        `once_backed` is called when the backing services answer, before any other is prepared.
        """
        local = [service for service in self.services if service.local]
        backing = [service for service in local if service.backing]
        others = [service for service in local if not service.backing]
        programs = self._programs(backing), self._programs(others)
        for service in self.services:
            if service.backing and not service.local and (why := service.problem(_PATIENT_TIMEOUT)):
                raise CrawlwallError(f"cannot use your {service.name} at {service.url}: {why}")
        with self._turn():
            if self.supervisor.is_running_exactly(*programs):
                if not self._wait(local, progress):
                    once_backed()
                    return
                progress("Restarting, since a service is not healthy")
            elif self.supervisor.is_running():
                progress("Restarting, since a setting changed")
            self.supervisor.stop()
            _check_ports(local)
            _prepare(backing, progress)
            try:
                self.supervisor.start(*programs)
                self._require(backing, progress)
                once_backed()
                _prepare(others, progress)
                progress("Starting")
                self.supervisor.release()
                self._require(local, progress)
            except BaseException:
                self.supervisor.stop()
                raise

    def down(self) -> bool:
        """False when nothing was running."""
        if not self.supervisor.folder.exists():
            return False
        with self._turn():
            return self.supervisor.stop()

    def problems(self, timeout: float) -> dict[str, str | None]:
        """For each service's name, why it cannot be used, or None."""
        running = self.supervisor.is_running()

        def check(service: Service) -> tuple[str, str | None]:
            # Whatever else may answer on a stopped service's port is not that service.
            stopped = service.local and not running
            return service.name, "not running" if stopped else service.problem(timeout)

        with ThreadPoolExecutor(len(self.services)) as pool:
            return dict(pool.map(check, self.services))

    def _programs(self, services: list[Service]) -> list[Program]:
        return [
            replace(program, environment={**program.environment, **self.environment})
            for service in services
            for program in service.programs()
        ]

    def _require(self, services: list[Service], progress: Callable[[str], None]) -> None:
        if failure := self._wait(services, progress):
            raise CrawlwallError(failure)

    def _wait(self, services: list[Service], progress: Callable[[str], None]) -> str | None:
        """Until they are healthy, or else to say why they will not be."""
        began = spoke = time.monotonic()
        exits = self.supervisor.exits()
        for service in services:
            while problem := service.problem(_PATIENT_TIMEOUT):
                if failure := self.supervisor.failure(exits):
                    return failure
                if (now := time.monotonic()) - began > _START_SECONDS:
                    return (
                        f"{service.name} is not healthy after {_START_SECONDS} s: {problem}. "
                        f"Its logs are in {self.supervisor.folder}"
                    )
                if now - spoke >= _QUIET_SECONDS:
                    progress(f"Waiting for {service.name}, {now - began:.0f} s so far: {problem}")
                    spoke = now
                time.sleep(0.25)
        return None

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One `up` or `down` at a time."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.supervisor.folder.mkdir(mode=0o700, exist_ok=True)
        with (self.supervisor.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def _prepare(services: list[Service], progress: Callable[[str], None]) -> None:
    for service in services:
        progress(f"Preparing {service.name}")
        service.folder.mkdir(mode=0o700, exist_ok=True)
        service.prepare()


def _check_ports(services: list[Service]) -> None:
    settings: dict[int, str] = {}
    for service in services:
        for setting, port in service.ports.items():
            if settings.setdefault(port, setting) != setting:
                raise UsageError(f"settings {settings[port]} and {setting} are both {port}")
            try:
                socket.create_server((LOOPBACK, port)).close()
            except OSError as error:
                cause = "needs root" if isinstance(error, PermissionError) else "is taken"
                raise CrawlwallError(
                    f"port {port}, for {service.name}, {cause}. Free it, or choose another with "
                    f"CRAWLWALL_{setting.upper()} or {setting} in config.toml"
                ) from None
