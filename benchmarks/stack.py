"""Services for a case: in a home of their own, on free ports, with default settings."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.bench import Bench
from crawlwall.settings import LOOPBACK, Settings


class Home(NamedTuple):
    settings: Settings
    variables: dict[str, str]
    """The same settings, for a process."""


def free_ports() -> dict[str, int]:
    """A value for every port setting."""
    names = [name for name in Settings.model_fields if name.endswith("_port")]
    with ExitStack() as held:
        servers = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in names]
        return {name: server.getsockname()[1] for name, server in zip(names, servers, strict=True)}


@contextmanager
def new_home(bench: Bench, **chosen: Any) -> Iterator[Home]:
    with TemporaryDirectory(dir=bench.folder) as folder:
        values = {"home": Path(folder), **free_ports(), **chosen}
        variables = {f"CRAWLWALL_{name.upper()}": str(value) for name, value in values.items()}
        yield Home(Settings.model_construct(**values), variables)
