"""The commands that read and change decisions."""

from collections.abc import Callable

COMMANDS: tuple[Callable[..., None], ...] = ()
