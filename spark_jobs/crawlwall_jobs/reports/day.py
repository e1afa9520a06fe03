"""All figures of one day."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from sqlalchemy import Table

from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily import bounds, costs, orders, sales, tables
from crawlwall.reports.daily.decided import Decided
from crawlwall.reports.daily.holding import holders
from crawlwall.reports.daily.steps import PAYMENT, steps
from crawlwall.reports.daily.store import Figures
from crawlwall.reports.daily.visitors import with_visitor
from crawlwall_jobs.ingest.reading import on_disk

Parts = Iterator[tuple[Table, DataFrame]]


class Day(NamedTuple):
    start: datetime
    end: datetime

    @classmethod
    def of(cls, day: date, zone: str) -> Day:
        """Where clocks change, it is not 24 hours long."""
        ends = (
            datetime.combine(each, time(), ZoneInfo(zone)) for each in (day, day + timedelta(1))
        )
        return cls(*(end.astimezone(ZoneInfo("UTC")) for end in ends))

    def holds(self, more: timedelta = timedelta(0)) -> Column:
        return (F.col("time") >= self.start) & (F.col("time") < self.end + more)


class Inputs(NamedTuple):
    requests: DataFrame
    orders: DataFrame | None
    order_sites: Collection[str]
    rules: RuleSet
    key: bytes


def figures(inputs: Inputs, day: Day, decided: Decided) -> Figures:
    found: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)
    for table, frame in _parts(inputs, day, decided):
        found[table] += frame.toArrow().to_pylist()
    return found


def _parts(inputs: Inputs, day: Day, decided: Decided) -> Parts:
    """Each frame must be read before the next is asked for."""
    rules = inputs.rules
    kept = bounds.busiest(inputs.requests.where(day.holds()), rules, inputs.order_sites)

    def judged(which: Column) -> DataFrame:
        return with_visitor(bounds.with_place(inputs.requests.where(which), kept), decided, rules)

    requests = judged(day.holds())
    with on_disk(costs.costs(requests)) as summed:
        yield tables.traffic, costs.traffic(summed)
        yield tables.crawlers, costs.crawlers(summed)
    yield tables.targets, costs.pages(requests)
    if steps(rules):
        journeys = sales.journeys(
            judged(day.holds(sales.TIME_TO_PAY) & sales.is_step(rules)), rules
        )
        with on_disk(journeys.where(day.holds())) as taken:
            yield from _sales(taken, inputs)
    if inputs.orders:
        placed = inputs.orders.where(day.holds())
        yield tables.orders, orders.counted(with_visitor(placed, decided, rules))
        yield tables.holding, holders(placed, tables.ORDERS, rules, inputs.key)


def _sales(taken: DataFrame, inputs: Inputs) -> Parts:
    yield tables.funnel, sales.funnel(taken, inputs.rules)
    yield tables.demand, sales.demand(taken)
    if inputs.rules.query_fields:
        yield tables.targets, sales.routes(taken)
    # Where no request is known for a payment, everyone would look like a holder.
    if PAYMENT in steps(inputs.rules):
        booked = taken.where("booked")
        yield tables.holding, holders(booked, tables.REQUESTS, inputs.rules, inputs.key)
