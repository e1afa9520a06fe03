"""The entry point and the health check of the image in docker/."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated

import typer

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import LOOPBACK, load_settings
from crawlwall_cli.main import run_app
from crawlwall_cli.stack.airflow import USER
from crawlwall_cli.stack.service import find_program
from crawlwall_cli.stack.site import Site
from crawlwall_cli.stack.stack import Stack
from crawlwall_cli.stack.whole import stack_of, start
from crawlwall_cli.terminal import say

PUBLISHED = ("airflow_port", "kafka_port", "redis_port", "mysql_port", "metrics_port", "site_port")
_READY = "ready"
_CHECK_TIMEOUT = 5.0

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def run(
    demo: Annotated[bool, typer.Option("--demo", help="As for `crawlwall up`.")] = False,
    forward_from: Annotated[
        str | None,
        typer.Option(metavar="HOST", help="The container's address, where published ports arrive."),
    ] = None,
) -> None:
    """Run the stack of `crawlwall up` until a signal ends it."""
    settings = load_settings()
    ready = stack_of(settings).supervisor.folder / _READY
    ready.unlink(missing_ok=True)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        running.callback(stack_of(settings).down)
        stack = start(settings, demo, say)
        forwarders = running.enter_context(forwarding(stack, forward_from))
        for service in stack.services:
            say(f"{service.name:8} {service.url}")
        # Not the password itself, since this goes to the container's log.
        say(f"The password of Airflow's {USER} is in {settings.home}/secrets/airflow-password")
        for line in Site(settings).welcome() if demo else ():
            say(line)
        ready.touch()
        running.callback(ready.unlink)
        while stack.supervisor.is_running() and all(each.poll() is None for each in forwarders):
            time.sleep(1)
        raise CrawlwallError(f"the stack has stopped. Its logs are in {stack.supervisor.folder}")


@app.command()
def check() -> None:
    """Fail unless every service is healthy."""
    stack = stack_of(load_settings())
    if not (stack.supervisor.folder / _READY).exists():
        raise CrawlwallError("the stack has not started")
    problems = stack.problems(_CHECK_TIMEOUT)
    if found := [f"{name}: {problem}" for name, problem in problems.items() if problem]:
        raise CrawlwallError("; ".join(found))


@contextmanager
def forwarding(stack: Stack, host: str | None) -> Iterator[list[subprocess.Popen[bytes]]]:
    """From `host` to the services, which listen only on loopback, where no published port leads."""
    ports = [
        port
        for service in stack.services
        for setting, port in service.ports.items()
        if host and service.local and setting in PUBLISHED
    ]
    with ExitStack() as running:
        forwarders = []
        for port in ports:
            command = [
                find_program("socat", "socat"),
                f"TCP4-LISTEN:{port},bind={host},reuseaddr,fork,backlog=128,nodelay,keepalive",
                f"TCP4:{LOOPBACK}:{port},nodelay",
            ]
            forwarders.append(running.enter_context(subprocess.Popen(command)))
            running.callback(forwarders[-1].terminate)
        yield forwarders


if __name__ == "__main__":
    run_app(app)
