"""Starting, stopping and checking a set of services."""

import fcntl
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import Program, Service
from crawlwall_cli.stack.supervisor import Supervisor

_START_SECONDS = 300
_PATIENT_TIMEOUT = 5.0


class Stack:
    def __init__(self, home: Path, services: Sequence[Service]) -> None:
        self.home = home
        self.services = services
        self.supervisor = Supervisor(home / "stack")

    def up(self, progress: Callable[[str], None] = lambda text: None) -> None:
        """Return once every service is healthy. A start that fails leaves nothing running."""
        local = [service for service in self.services if service.local]
        programs = [program for service in local for program in service.programs()]
        for service in self.services:
            if not service.local and (problem := service.problem(_PATIENT_TIMEOUT)):
                raise CrawlwallError(f"cannot use your {service.name} at {service.url}: {problem}")
        with self._turn():
            if self.supervisor.is_running_exactly(programs) and not self.supervisor.failure():
                self._wait(local)
                return
            if self.supervisor.stop():
                progress("Restarting, since a setting changed or a process had stopped")
            self._start(local, programs, progress)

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

    def _start(
        self, services: list[Service], programs: list[Program], progress: Callable[[str], None]
    ) -> None:
        _check_ports(services)
        for service in services:
            progress(f"Preparing {service.name}")
            service.folder.mkdir(mode=0o700, exist_ok=True)
            service.prepare()
        progress("Starting")
        try:
            self.supervisor.start(programs)
            self._wait(services)
        except BaseException:
            self.supervisor.stop()
            raise

    def _wait(self, services: list[Service]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        for service in services:
            while problem := service.problem(_PATIENT_TIMEOUT):
                if failure := self.supervisor.failure():
                    raise CrawlwallError(failure)
                if time.monotonic() > deadline:
                    raise CrawlwallError(
                        f"{service.name} is not healthy after {_START_SECONDS} s: {problem}. "
                        f"Its logs are in {self.supervisor.folder}"
                    )
                time.sleep(0.25)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        """One `up` or `down` at a time."""
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.supervisor.folder.mkdir(mode=0o700, exist_ok=True)
        with (self.supervisor.folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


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
