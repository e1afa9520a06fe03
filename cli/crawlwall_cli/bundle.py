"""`crawlwall bundle`: the files of a web server."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
