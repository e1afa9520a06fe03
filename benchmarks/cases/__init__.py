"""The cases. Adding one is a module here with `run`."""

import pkgutil
from collections.abc import Callable, Iterator
from importlib import import_module

from benchmarks.bench import Bench
from benchmarks.table import Result

CASES: dict[str, Callable[[Bench], Iterator[Result]]] = {
    module.name: import_module(f"{__name__}.{module.name}").run
    for module in pkgutil.iter_modules(__path__)
}
