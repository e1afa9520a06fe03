"""`crawlwall up`, `down` and `status`."""

import json
from importlib.util import find_spec
from typing import Annotated

import typer

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import load_settings
from crawlwall_cli.terminal import say, warn

_STATUS_TIMEOUT = 0.4


def up(
    demo: Annotated[
        bool, typer.Option("--demo", help="Add nginx with a booking site and simulated visitors.")
    ] = False,
) -> None:
    """Start MariaDB, Redis, Kafka, Flume, Airflow and the live job, and wait until they answer."""
    if not all(map(find_spec, ("airflow", "psutil", "supervisor"))):
        raise CrawlwallError(
            "`up` needs the airflow extra. In Crawlwall's checkout, run `make up`, "
            "or: pip install '.[airflow]'"
        )
    from crawlwall.rules.store.store import prepare_store
    from crawlwall_cli.stack.airflow import USER, Airflow
    from crawlwall_cli.stack.whole import start

    settings = load_settings()
    stack = start(settings, demo, progress=lambda text: say(text, style="dim"))
    for service in stack.services:
        say(f"{service.name:8} {service.url}")
        # The user's own Airflow or live job may have been waiting for this very stack.
        if not (service.local or service.backing) and (problem := service.problem(5)):
            warn(f"Your {service.name} is not healthy yet: {problem}")
    say(f"{'rules':8} {prepare_store(settings).stamp}")
    airflow = Airflow(settings)
    if airflow.local:
        say()
        say(f"Open {airflow.url} and log in as {USER} with the password {airflow.password}")
    if demo:
        from crawlwall_cli.stack.site import Site

        for line in ["", *Site(settings).welcome()]:
            say(line)


def down() -> None:
    """Stop what `up` started. Its data is kept."""
    from crawlwall_cli.stack.whole import stack_of

    say("Stopped." if stack_of(load_settings()).down() else "Nothing was running.")


def status(
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON list.")] = False,
) -> None:
    """Show whether each service is healthy."""
    from crawlwall_cli.stack.whole import stack_of

    stack = stack_of(load_settings())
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
