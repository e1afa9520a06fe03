"""`crawlwall up`, `down` and `status`."""

import json
from importlib.util import find_spec
from typing import Annotated

import typer

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings, load_settings
from crawlwall_cli.stack.airflow import USER, Airflow
from crawlwall_cli.stack.mysql import MySql
from crawlwall_cli.stack.redis import Redis
from crawlwall_cli.stack.stack import Stack
from crawlwall_cli.terminal import say

_SERVICES = (MySql, Redis, Airflow)
_STATUS_TIMEOUT = 0.4


def up() -> None:
    """Start MariaDB, Redis and Airflow on this machine, and wait until they answer."""
    if not all(map(find_spec, ("airflow", "psutil", "supervisor"))):
        raise CrawlwallError(
            "`up` needs the airflow extra. In Crawlwall's checkout, run `make up`, "
            "or: pip install '.[airflow]'"
        )
    from crawlwall.rules.store.store import prepare_store

    settings = load_settings()
    stack = _stack(settings)
    stack.up(progress=lambda text: say(text, style="dim"))
    version = prepare_store(settings)
    for service in stack.services:
        say(f"{service.name:8} {service.url}")
    say(f"{'rules':8} {version.stamp}")
    airflow = Airflow(settings)
    say()
    say(f"Open {airflow.url} and log in as {USER} with the password {airflow.password}")


def down() -> None:
    """Stop what `up` started. Its data is kept."""
    say("Stopped." if _stack(load_settings()).down() else "Nothing was running.")


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Show whether each service is healthy."""
    stack = _stack(load_settings())
    problems = stack.problems(_STATUS_TIMEOUT)
    if as_json:
        rows = [
            {"name": service.name, "healthy": problems[service.name] is None, "url": service.url}
            for service in stack.services
        ]
        typer.echo(json.dumps(rows, indent=2))
        return
    width = max(len(service.url) for service in stack.services)
    for service in stack.services:
        problem = problems[service.name]
        line = f"{service.name:8} {service.url:{width}}  {problem or 'healthy'}"
        say(line, style="red" if problem else "green")


def _stack(settings: Settings) -> Stack:
    return Stack(settings.home, [kind(settings) for kind in _SERVICES])
