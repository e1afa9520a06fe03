"""The entry point. Commands import Spark and other heavy libraries only when they run."""

import signal
import sys
from collections.abc import Callable
from importlib.metadata import version
from typing import Annotated

import typer

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall_cli import (
    backtest,
    bundle,
    connections,
    crawlers,
    decisions,
    erase,
    lake,
    live,
    parse,
    reports,
    rules,
    scan,
    simulate,
    stack_commands,
)
from crawlwall_cli.terminal import say, warn

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS: tuple[Callable[..., None], ...] = (
    scan.scan,
    parse.parse,
    crawlers.crawlers,
    simulate.simulate,
    stack_commands.up,
    stack_commands.down,
    stack_commands.status,
    *decisions.COMMANDS,
    *erase.COMMANDS,
    *bundle.COMMANDS,
    *live.COMMANDS,
    *connections.COMMANDS,
)
for command in _COMMANDS:
    app.command()(command)
rules.app.command()(backtest.backtest)
lake.app.command()(reports.report)
app.add_typer(rules.app, name="rules")
app.add_typer(lake.app, name="lake")


@app.callback(invoke_without_command=True)
def crawlwall(
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the crawlers in a site's traffic, explain why, and stop them."""
    if show_version:
        say(version("crawlwall"))


def main() -> None:
    run_app(app)


def run_app(program: typer.Typer) -> None:
    # Unwind like Ctrl-C does, so that unfinished output is removed.
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    try:
        program()
    except (CrawlwallError, OSError) as error:
        warn(f"Error: {error}", style="red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
