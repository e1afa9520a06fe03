"""Crawlwall's DAGs, one in each module."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any


def load() -> dict[str, Any]:
    """Every DAG by its name, for a file in someone's own DAGs folder."""
    names = (module.name for module in iter_modules(__path__) if not module.ispkg)
    return {f"crawlwall_{name}": import_module(f"{__name__}.{name}").dag for name in names}
