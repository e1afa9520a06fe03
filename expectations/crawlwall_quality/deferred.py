"""Put off importing libraries that a dependency names at its top and seldom uses."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any


class _StandIn(ModuleType):
    """Imports the real module on first use.

    importlib's LazyLoader will not do: a later `import` statement already counts as a use.
    """

    def __getattr__(self, attribute: str) -> Any:
        if attribute == "__file__":
            raise AttributeError(attribute)  # `inspect` asks this of every loaded module.
        self.withdraw()
        return getattr(importlib.import_module(self.__name__), attribute)

    def withdraw(self) -> None:
        if self is sys.modules.get(self.__name__):
            del sys.modules[self.__name__]


@contextmanager
def deferred(*names: str) -> Iterator[None]:
    """Code imported in this block loads the named modules only when it first uses them."""
    stand_ins = [_StandIn(name) for name in names]
    for stand_in in stand_ins:
        sys.modules.setdefault(stand_in.__name__, stand_in)
    try:
        yield
    finally:
        for stand_in in stand_ins:
            stand_in.withdraw()
