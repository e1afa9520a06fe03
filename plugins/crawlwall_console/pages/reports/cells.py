"""A report's figures as people read them."""

from typing import Any

from crawlwall.reports.daily.sheets import Unit
from crawlwall.reports.wording import number, percent

_SIZES = {"TB": 1e12, "GB": 1e9, "MB": 1e6, "kB": 1e3, "B": 1.0}
_TIMES = {"h": 3600.0, "min": 60.0, "s": 1.0}
_FINE = 10**9


def shown(value: Any, unit: Unit) -> str | None:
    if value is None:
        return None
    match unit:
        case Unit.COUNT:
            return number(value)
        case Unit.SHARE:
            return percent(round(value * _FINE), _FINE)
        case Unit.RATIO:
            return f"{value:,.1f}"
        case Unit.BYTES | Unit.SECONDS:
            name, size = scale(value, unit)
            return f"{value / size:,.{0 if name == 'B' else 1}f} {name}"
    return str(value)


def scale(value: float, unit: Unit) -> tuple[str, float]:
    """The largest unit that fits into it."""
    *larger, smallest = (_SIZES if unit is Unit.BYTES else _TIMES).items()
    return next((each for each in larger if value >= each[1]), smallest)
