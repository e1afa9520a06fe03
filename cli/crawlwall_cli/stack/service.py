"""What a service must say about itself to be part of the stack."""

import os
import shutil
import subprocess
import sysconfig
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar
from urllib.parse import urlsplit

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import LOOPBACK, Settings


@dataclass(frozen=True)
class Program:
    """A process that stays in the foreground. Secrets go in `environment`, never in `command`."""

    name: str
    command: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(default_factory=dict)
    stop_seconds: int = 30
    """How long it may take to stop before it is killed."""


class Service(ABC):
    name: ClassVar[str]
    backing: ClassVar[bool] = False
    """It holds or carries data. The others are prepared and run only once all of these answer."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.folder = settings.home / self.name

    @property
    def local(self) -> bool:
        """False when a setting names the user's own server, which is checked but never run."""
        return True

    @property
    @abstractmethod
    def url(self) -> str:
        """Where it answers, without a password."""

    @property
    @abstractmethod
    def ports(self) -> dict[str, int]:
        """The ports it listens on, by the name of their setting."""

    @abstractmethod
    def programs(self) -> list[Program]:
        """What to run. Raises CrawlwallError when something is not installed."""

    @abstractmethod
    def prepare(self) -> None:
        """Write configuration and first data into `folder`. Called before every start."""

    @abstractmethod
    def problem(self, timeout: float) -> str | None:
        """Why it cannot be used right now; None when it is healthy."""


def find_program(name: str, debian_package: str) -> str:
    # Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
    found = shutil.which(name) or shutil.which(name, path="/usr/local/sbin:/usr/sbin")
    if not found:
        raise CrawlwallError(
            f"{name} is not installed. On Debian or Ubuntu: sudo apt-get install {debian_package}"
        )
    return found


def run_once(program: Program) -> None:
    """Run a step of `prepare` to its end."""
    done = subprocess.run(
        program.command,
        cwd=program.folder,
        env={**inherited_environment(), **program.environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
    if done.returncode:
        raise CrawlwallError(f"{program.name} failed:\n{last_lines(done.stdout)}")


def inherited_environment() -> dict[str, str]:
    """What every program starts from. Unlike its own environment, a change restarts nothing."""
    unproxied = os.environ.get("no_proxy", os.environ.get("NO_PROXY"))
    return {
        # The variables of the user's own Airflow would point ours at its database.
        **{name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")},
        # For spark-submit, when the virtual environment is not activated.
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        # Services talk to each other over HTTP, which a company's proxy must not see.
        "no_proxy": ",".join(filter(None, [LOOPBACK, unproxied])),
    }


def write_private(path: Path, text: str) -> None:
    path.touch(mode=0o600)
    path.write_text(text, "utf-8", errors="surrogateescape")


def last_lines(text: str) -> str:
    """With the last errors before them, which MariaDB's installer follows with a page of advice."""
    lines = text.strip().splitlines()
    errors = [line for line in lines[-100:-12] if "ERROR" in line]
    return "\n".join([*errors[-3:], *lines[-12:]])


def without_login(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme.partition('+')[0]}://{parts.netloc.rpartition('@')[2]}{parts.path}"
