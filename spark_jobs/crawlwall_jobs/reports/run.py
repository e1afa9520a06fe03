"""One run: find the days that are due, and replace the figures of each."""

from collections.abc import Collection, Iterator
from contextlib import closing
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.lake.lake import Lake, open_lake
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import REQUESTS
from crawlwall.lake.upkeep import first_unexpired
from crawlwall.model.text import counted
from crawlwall.reports.daily import orders, progress, store, tables
from crawlwall.reports.daily.decided import decided
from crawlwall.reports.daily.progress import DAYS, Progress
from crawlwall.reports.daily.sales import TIME_TO_PAY
from crawlwall.rules.sources import from_store
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.store import RuleStore
from crawlwall.rules.store.turns import turn
from crawlwall.settings import Settings
from crawlwall_jobs.detect.windows import usable
from crawlwall_jobs.reports.day import Day, Inputs, figures
from crawlwall_jobs.session import spark_session


def report(settings: Settings, again: Collection[date], master: str | None = None) -> Iterator[str]:
    """Does the work as it is iterated, and says what became of each day."""
    with (
        spark_session(settings, master, connectors=True) as spark,
        open_lake(spark, settings) as lake,
    ):
        yield from make_days(lake, settings, again, datetime.now(UTC))


def make_days(
    lake: Lake, settings: Settings, again: Collection[date], now: datetime
) -> Iterator[str]:
    """The days that new requests or changed orders touch, and those that are asked for `again`."""
    zone = settings.report_time_zone
    with closing(Database.at(settings.database_url())) as database, turn(database, progress.WORK):
        with database.connect() as connection:
            done, made = progress.load(connection, DAYS), store.made(connection)
        gated, stored = Runs(database).gated(), lake.read(REQUESTS)
        inputs = Inputs(
            usable(stored, gated),
            orders.read(lake, settings.report_orders, zone),
            settings.report_orders,
            from_store(RuleStore(database), "current").rules,
            settings.key_for_masking(),
        )
        # A wrong clock can date a request at any time.
        first, last = (
            (now - settings.report_retention).date(),
            now.astimezone(ZoneInfo(zone)).date(),
        )
        reach = Day(Day.of(first, zone).start, Day.of(last + timedelta(1), zone).end)
        since = done.batch if done.time_zone == zone else 0
        new = inputs.requests.where((F.col("batch") > since) & reach.holds())
        digests = _digests(inputs.orders, reach, zone)
        due = {*again, *_touched(new, zone, made)}
        due |= {day for day, basis in made.items() if basis.orders_digest != digests.get(day, 0)}
        oldest = first_unexpired(lake)
        for day in sorted((day for day in due if day >= first), reverse=True):
            began = made[day].first_batch if day in made else None
            if began is not None and (oldest is None or oldest > began):
                if day in again:
                    yield f"{day}: kept as it was, since the lake no longer has all its requests."
            else:
                digest = digests.get(day, 0)
                yield f"{day}: {_make(database, inputs, day, zone, digest, day in made)}."
        with database.connect() as connection:
            store.expire(connection, settings, now)
            progress.save(connection, DAYS, Progress(batch=gated.through, time_zone=zone))
            connection.commit()
        yield f"The reports hold every batch up to {gated.through}."


def _make(
    database: Database, inputs: Inputs, day: date, zone: str, digest: int, known: bool
) -> str:
    span = Day.of(day, zone)
    basis = store.Basis(zone, _first_batch(inputs.requests.where(span.holds())), digest)
    if basis.first_batch is None and not known:
        return "the lake has no requests of that day"
    with database.connect() as connection:
        in_force = decided(connection, span.start, span.end + TIME_TO_PAY)
    found = figures(inputs, span, in_force)
    with database.connect() as connection:
        store.replace(connection, day, basis, found)
        connection.commit()
    return f"reported {counted(sum(row['requests'] for row in found[tables.traffic]), 'request')}"


def _touched(new: DataFrame, zone: str, made: Collection[date]) -> set[date]:
    """A request just after midnight may pay a booking of the day before."""
    time = F.col("time")
    pairs = new.select(_day(time, zone), _day(time - F.lit(TIME_TO_PAY), zone)).distinct().collect()
    return {own for own, _ in pairs} | {before for _, before in pairs if before in made}


def _digests(placed: DataFrame | None, reach: Day, zone: str) -> dict[date, int]:
    if placed is None:
        return {}
    by_day = placed.where(reach.holds()).groupBy(_day(F.col("time"), zone)).agg(orders.digest())
    return {row[0]: row[1] for row in by_day.collect()}


def _first_batch(requests: DataFrame) -> int | None:
    first: int | None = requests.agg(F.min("batch")).collect()[0][0]
    return first


def _day(time: Column, zone: str) -> Column:
    return F.from_utc_timestamp(time, zone).cast("date")
