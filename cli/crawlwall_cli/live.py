"""`crawlwall live`."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
