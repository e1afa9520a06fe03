"""Every route of the console, so that a test or a timing of all covers a new one too."""

import re
from collections.abc import Iterator
from typing import Any

from fastapi import FastAPI

from crawlwall_console.app import routers

NEED_A_RUN = ("/scans/", "/ingests/", "/rules/backtest")
"""These paths show nothing without the name of one."""


def every_route() -> Iterator[tuple[str, str]]:
    """Methods and paths. A path's parameter takes each of its choices, or else `x`."""
    app = FastAPI()
    for router in routers():
        app.include_router(router)
    spec = app.openapi()
    for pattern, operations in spec["paths"].items():
        for method, operation in operations.items():
            shapes = {each["name"]: each["schema"] for each in operation.get("parameters", ())}
            paths = [pattern]
            for name in re.findall(r"{(\w+)}", pattern):
                choices = _choices(shapes[name], spec["components"]["schemas"])
                paths = [path.replace(f"{{{name}}}", each) for path in paths for each in choices]
            yield from ((method.upper(), path) for path in paths)


def every_page() -> list[str]:
    reads = (path for method, path in every_route() if method == "GET")
    return [path for path in reads if not path.startswith(NEED_A_RUN)]


def _choices(shape: dict[str, Any], named: dict[str, Any]) -> list[str]:
    shape = named[shape["$ref"].rpartition("/")[2]] if "$ref" in shape else shape
    return list(shape.get("enum", ["x"]))
