"""What each report shows, and what it needs of the rules."""

from collections.abc import Callable, Mapping, Sequence
from datetime import date
from enum import StrEnum
from typing import NamedTuple

from crawlwall.model.imports import Orders
from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily import sheets, tables
from crawlwall.reports.daily.sheets import Range, Row, Sheet, Unit
from crawlwall.reports.daily.steps import BOOKING, EVERYTHING, PAYMENT, QUERY, steps
from crawlwall_console.charts import WIDTH, Chart, bars
from crawlwall_console.pages.reports.cells import scale, shown

_MOST_BARS = 62
_MOST_GAUGES = 8
_HALF = 540


class Name(StrEnum):
    TRAFFIC = "traffic"
    COST = "cost"
    FUNNEL = "funnel"
    LOOK_TO_BOOK = "look-to-book"
    FREQUENCY = "frequency"
    TARGETS = "most-crawled"
    HOLDING = "seat-holding"
    THROUGHPUT = "throughput"


class Asked(NamedTuple):
    span: Range
    rules: RuleSet
    split: str
    orders: Orders | None

    def lacks(self, *needed: str) -> list[str]:
        return [step for step in needed if step not in steps(self.rules)]


class Titled(NamedTuple):
    title: str
    sheet: Sheet


class Content(NamedTuple):
    sheets: dict[str, Titled]
    charts: Callable[[], Mapping[str, Chart]] = dict
    """Drawn only for the page."""
    tiles: Mapping[str, str | None] = {}
    gauges: Mapping[str, Sequence[Row]] = {}
    """Bars that lie flat: each a name and a count, the longest first."""
    lacking: Sequence[str] = ()
    """The steps that the rules do not tag, and `route` if they name no query fields."""


def _traffic(asked: Asked) -> Content:
    by_day, by_server = (sheets.traffic(asked.span, by) for by in ("day", "server"))
    # In the colours of the overview, where the third is red.
    names = ("People", "Verified", "Stopped", "Declared")
    series = {name: by_day.column(name) for name in names}
    total = sum(map(sum, series.values()))
    return Content(
        {"servers": Titled("By server", by_server), "days": Titled("By day", by_day)},
        lambda: _over_time("Requests", asked.span, by_day.column("Day"), series),
        {
            "Requests": shown(total, Unit.COUNT),
            **{name: _share(sum(values), total) for name, values in series.items()},
        },
    )


def _cost(asked: Asked) -> Content:
    by_day, span = sheets.traffic(asked.span, "day"), asked.span
    kinds = {
        "Bytes": ("Crawlers' bytes", Unit.BYTES),
        "Server time": ("Crawlers' time", Unit.SECONDS),
    }
    tiles, parts = {}, {}
    for whole, (part, unit) in kinds.items():
        totals, theirs = ([n or 0 for n in by_day.column(name)] for name in (whole, part))
        if any(totals):
            tiles[part] = shown(sum(theirs), unit)
            tiles[f"Share of all {whole.lower()}"] = _share(sum(theirs), sum(totals))
            name, size = scale(max(totals), unit)
            own = [(total - n) / size for total, n in zip(totals, theirs, strict=True)]
            parts[f"{whole} ({name})"] = {"People": own, "Crawlers": [n / size for n in theirs]}
    return Content(
        {
            "categories": Titled("By category", sheets.cost(span, "category")),
            "operators": Titled("By operator", sheets.cost(span, "operator")),
            "crawlers": Titled("By crawler", sheets.cost(span, "crawler operator category")),
        },
        lambda: {
            title: chart
            for what, series in parts.items()
            for title, chart in _over_time(
                what, span, by_day.column("Day"), series, len(parts)
            ).items()
        },
        tiles,
    )


def _funnel(asked: Asked) -> Content:
    whole = sheets.funnel(asked.span, EVERYTHING)
    sheet = sheets.funnel(asked.span, asked.split) if asked.split else whole
    by_side, names = whole.rows[::-1], list(whole.columns)[2:-1]
    return Content(
        {"sessions": Titled("Sessions that got at least as far as each step", sheet)},
        tiles={f"Conversion of {row[1]}": shown(row[-1], Unit.SHARE) for row in by_side},
        gauges={
            f"Sessions of {visitor}": list(zip(names, counts, strict=True))
            for _, visitor, *counts, _ in by_side
        },
        lacking=asked.lacks(QUERY, BOOKING, PAYMENT) if len(steps(asked.rules)) < 2 else (),
    )


def _look_to_book(asked: Asked) -> Content:
    span, of_orders = asked.span, asked.orders is not None
    by_day = sheets.look_to_book(span, "day", of_orders=of_orders)
    looks, made, own_looks, own_made = (
        by_day.column(name) for name in ("Looks", "Bookings", "People's looks", "People's bookings")
    )
    found = {"days": Titled("By day, with imported orders" if of_orders else "By day", by_day)}
    if asked.split:
        by_tag = sheets.look_to_book(span, "tag_value", asked.split)
        found = {"tags": Titled("By tag, with the bookings among the requests", by_tag), **found}
    series = {
        "People": own_looks,
        "Crawlers": [a - b for a, b in zip(looks, own_looks, strict=True)],
    }
    pairs = {"with crawlers": (looks, made), "without crawlers": (own_looks, own_made)}
    return Content(
        found,
        lambda: _over_time("Looks", span, by_day.column("Day"), series),
        {
            f"Ratio {which}": shown(sum(seen) / sum(booked), Unit.RATIO) if any(booked) else None
            for which, (seen, booked) in pairs.items()
        }
        | {"Looks": shown(sum(looks), Unit.COUNT), "Bookings": shown(sum(made), Unit.COUNT)},
        lacking=asked.lacks(QUERY) if of_orders else asked.lacks(QUERY, BOOKING),
    )


def _frequency(asked: Asked) -> Content:
    by_day, by_tag = (
        sheets.frequency(asked.span, "day"),
        sheets.frequency(asked.span, "tag_value", asked.split),
    )
    series = {"Crawlers": by_day.column("Queries")}
    return Content(
        {"tags": Titled("Crawlers beside people", by_tag), "days": Titled("By day", by_day)},
        lambda: _over_time("Queries", asked.span, by_day.column("Day"), series),
        lacking=asked.lacks(QUERY),
    )


def _targets(asked: Asked) -> Content:
    found = {f"{kind}s": sheets.targets(asked.span, kind) for kind in (tables.ROUTE, tables.PAGE)}
    return Content(
        {name: Titled(name.title(), sheet) for name, sheet in found.items()},
        gauges={
            f"Crawlers' requests, by {name[:-1]}": [row[:2] for row in sheet.rows[:_MOST_GAUGES]]
            for name, sheet in found.items()
            if sheet.rows
        },
        lacking=[*asked.lacks(QUERY), *([] if asked.rules.query_fields else [tables.ROUTE])],
    )


def _holding(asked: Asked) -> Content:
    span, of_orders = asked.span, asked.orders is not None
    source = tables.ORDERS if of_orders else tables.REQUESTS
    by_day = sheets.bookings(span, of_orders=of_orders)
    series = {name: by_day.column(name) for name in ("Paid", "Unpaid")}
    found = {
        f"{scope}s": Titled(f"{scope.title()}s", sheets.holders(span, source, scope))
        for scope in ("user", "contact", "network")
    }
    if lacking := [] if of_orders else asked.lacks(BOOKING, PAYMENT):
        return Content(found, lacking=lacking)
    what = "Imported orders" if of_orders else "Bookings"
    return Content(
        found | {"days": Titled(f"{what} by day", by_day)},
        lambda: _over_time(what, span, by_day.column("Day"), series),
        {name: shown(sum(values), Unit.COUNT) for name, values in series.items()},
    )


def _throughput(asked: Asked) -> Content:
    by_day = sheets.throughput(asked.span)
    series = {"Messages": by_day.column("Messages")}
    return Content(
        {"days": Titled("By day", by_day)},
        lambda: _over_time("Messages", asked.span, by_day.column("Day"), series),
    )


def _share(part: float, whole: float) -> str | None:
    return shown(part / whole, Unit.SHARE) if whole else None


def _over_time(
    what: str,
    span: Range,
    days: Sequence[date],
    series: Mapping[str, Sequence[float]],
    beside: int = 1,
) -> dict[str, Chart]:
    """A bar for each day, or for each week of a long range."""
    size = 1 if len(span.days) <= _MOST_BARS else 7
    labels = [f"{day:%d %b}" for day in span.days[::size]]
    summed = {name: [0.0] * len(labels) for name in series}
    for name, values in series.items():
        for day, value in zip(days, values, strict=True):
            summed[name][(day - span.first).days // size] += value
    width = _HALF if beside > 1 else WIDTH
    return {f"{what} per {'day' if size == 1 else 'week'}": bars(labels, summed, width=width)}


class Report(NamedTuple):
    title: str
    make: Callable[[Asked], Content]
    is_split: bool = False


REPORTS = {
    Name.TRAFFIC: Report("Traffic", _traffic),
    Name.COST: Report("Cost of crawlers", _cost),
    Name.FUNNEL: Report("Funnel", _funnel, is_split=True),
    Name.LOOK_TO_BOOK: Report("Look-to-book", _look_to_book, is_split=True),
    Name.FREQUENCY: Report("Crawl frequency", _frequency, is_split=True),
    Name.TARGETS: Report("Most crawled", _targets),
    Name.HOLDING: Report("Seat holding", _holding),
    Name.THROUGHPUT: Report("Throughput", _throughput),
}
