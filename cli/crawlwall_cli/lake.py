"""The commands that fill and tend the lake."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
