"""`crawlwall simulate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from crawlwall.model.text import counted
from crawlwall_cli.simulator import FORMATS, labels_path, write_log
from crawlwall_cli.terminal import err, say


def simulate(
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The log to write; a name in .gz is compressed.")
    ],
    lines: Annotated[int, typer.Option(metavar="N", help="How many requests.")],
    seed: Annotated[int, typer.Option(metavar="S", help="The same seed gives the same log.")] = 0,
    format_name: Annotated[
        str, typer.Option("--format", metavar="NAME", help=f"One of: {', '.join(FORMATS)}.")
    ] = "combined",
) -> None:
    """Write a log of people and crawlers on a made-up site, with labels that say who is which."""
    out = out.expanduser()
    with Progress(console=err, transient=True, disable=not err.is_terminal) as progress:
        advance = partial(progress.advance, progress.add_task("Simulating", total=lines))
        write_log(out, lines, seed, format_name, advance)
    say(f"Wrote {counted(lines, 'request')} to {out}")
    say(f"Labels: {labels_path(out)}")
