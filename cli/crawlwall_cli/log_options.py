"""The options of every command that reads logs."""

from typing import Annotated, Any

import typer
from pydantic import ValidationError

from crawlwall.model.errors import UsageError
from crawlwall.model.scan import LogOptions
from crawlwall.settings import load_settings

Logs = Annotated[
    list[str],
    typer.Argument(metavar="LOG...", help="Files, folders or globs; - for standard input."),
]
FormatName = Annotated[
    str | None,
    typer.Option("--format", metavar="NAME", help="Read all files as this. Default: recognised."),
]
LogFormat = Annotated[
    str | None,
    typer.Option(metavar="STRING", help="Your nginx log_format or Apache LogFormat."),
]
TrustedProxies = Annotated[
    list[str] | None,
    typer.Option(
        "--trusted-proxy",
        metavar="RANGE",
        help="Believe X-Forwarded-For from this range, from `private`, or from a CDN such as "
        "`cloudflare`. May be repeated. Default: the setting trusted_proxies.",
    ),
]
SiteName = Annotated[
    str | None,
    typer.Option("--site", metavar="NAME", help="Treat all requests as this one site."),
]
Master = Annotated[
    str | None, typer.Option(metavar="URL", help="A Spark master. Default: this machine.")
]


def checked[Options: LogOptions](kind: type[Options], **values: Any) -> Options:
    try:
        given = {name: value for name, value in values.items() if value is not None}
        return kind(**{"trusted_proxies": load_settings().trusted_proxies, **given})
    except ValidationError as error:
        first = error.errors()[0]
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "string_pattern_mismatch":
            cause = "a name has only letters, digits and _ . : -"
        raise UsageError(f"--{first['loc'][0]}: {cause}") from None
