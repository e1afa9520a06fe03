"""Flume's options of `crawlwall bundle`, and `crawlwall relay`."""

from pathlib import Path
from typing import Annotated

import typer

from crawlwall.model.errors import UsageError
from crawlwall.settings import LOOPBACK, Settings, load_settings
from crawlwall_cli.terminal import say, warn

Logs = Annotated[
    list[str] | None,
    typer.Option(
        "--log", metavar="CATEGORY=PATH", help="Also tail this log. Its name may hold a *."
    ),
]
Spool = Annotated[
    Path | None, typer.Option(metavar="FOLDER", help="Also send each finished file put here.")
]
Relay = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Send to this relay in place of Kafka.")
]


def write_agent(
    folder: Path,
    settings: Settings,
    *,
    events: Path,
    logs: list[str] | None = None,
    spool: Path | None = None,
    relay: str | None = None,
) -> None:
    from crawlwall_edge import flume

    tailed = [flume.Log.of_events(events.absolute())]
    for log in logs or ():
        category, equals, path = log.partition("=")
        if not equals:
            raise UsageError(f"--log {log}: write it like shop=/var/log/nginx/access.log")
        tailed.append(flume.Log(category, Path(path)))
    address = flume.Address.parse(relay) if relay else None
    flume.write_agent(folder, settings, tailed, spool=spool and spool.absolute(), relay=address)
    if not relay and not settings.kafka_servers:
        warn(
            "Flume will send to this machine's own Kafka, which no other machine can reach. "
            "For another, set kafka_servers, or use --relay."
        )


def relay(
    folder: Annotated[Path, typer.Argument(help="Where to write its files.")],
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where agents reach it.")
    ] = f"{LOOPBACK}:28141",
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="ADDRESS", help="A web server that may connect, or 10.1.2.*"),
    ] = None,
) -> None:
    """Write a Flume that takes lines from web servers' agents and writes them to Kafka."""
    from crawlwall_edge import flume

    if not agent:
        raise UsageError("name each web server that may connect, with --agent ADDRESS")
    flume.write_relay(folder, load_settings(), flume.Address.parse(listen), agent)
    say(f"Run {folder / 'start'}, and write each web server's bundle with --relay {listen}")
