"""The stack that `crawlwall up` runs."""

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from crawlwall.jars import locked
from crawlwall.settings import LOOPBACK, Settings
from crawlwall_cli.stack.airflow import Airflow
from crawlwall_cli.stack.flume import Flume
from crawlwall_cli.stack.kafka import Kafka
from crawlwall_cli.stack.live import Live
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.service import Service
from crawlwall_cli.stack.stack import Stack
from crawlwall_jobs.session import class_path

_KIND = "kind"


def start(settings: Settings, demo: bool, progress: Callable[[str], None]) -> Stack:
    """Return once all of it is healthy."""
    from crawlwall.rules.store.store import prepare_store

    if not all((settings.jars_folder / jar.name).exists() for jar in locked()["spark"]):
        progress(f"Fetching up to 170 MB of jars into {settings.jars_folder}")
    # Here, so that no job spends its first run on it.
    class_path(settings, connectors=True)
    stack = _stack(settings, demo)

    def once_backed() -> None:
        prepare_store(settings)
        (stack.supervisor.folder / _KIND).write_text("demo" * demo)

    stack.up(progress, once_backed)
    if demo:
        from crawlwall_cli.stack.site import Site

        Site(settings).after_start()
    return stack


def stack_of(settings: Settings) -> Stack:
    """As it runs now: with the site only if that was started."""
    stack = _stack(settings, demo=False)
    kind = stack.supervisor.folder / _KIND
    if kind.exists() and kind.read_text() == "demo" and stack.supervisor.is_running():
        return _stack(settings, demo=True)
    return stack


def _stack(settings: Settings, demo: bool) -> Stack:
    names = [f"CRAWLWALL_{name.upper()}" for name in Settings.model_fields]
    environment = {
        **{name: os.environ[name] for name in names if name in os.environ},
        "CRAWLWALL_HOME": str(settings.home),
        "CONFIG_OF_CRAWLWALL": _digest(settings.home / "config.toml"),
    }
    kinds: list[type[Service]] = [MySql, Redis, Kafka, *[Flume] * settings.flume, Airflow, Live]
    if demo:
        from crawlwall_cli.stack.site import Site

        kinds.append(Site)
        # The simulated visitors name their addresses as a proxy would.
        proxies = (*settings.trusted_proxies, LOOPBACK)
        settings = settings.model_copy(update={"trusted_proxies": proxies})
        environment["CRAWLWALL_TRUSTED_PROXIES"] = json.dumps(proxies)
    return Stack(settings.home, [kind(settings) for kind in kinds], environment)


def _digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else ""
