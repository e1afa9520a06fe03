"""Printing for people. Whatever comes from logs, files or users is shown as plain text."""

from rich.console import Console

from crawlwall.model.text import printable

out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def say(text: str = "", style: str | None = None) -> None:
    out.print(printable(text), style=style)


def warn(text: str, style: str = "yellow") -> None:
    for line in text.split("\n"):
        err.print(printable(line), style=style)
