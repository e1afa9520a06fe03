"""What the console shows of the lake, put into MySQL. The detect job shares its Spark for it."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta

import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from sqlalchemy import Connection, select

from crawlwall.decisions import people
from crawlwall.decisions.groups import is_group
from crawlwall.decisions.tables import spared
from crawlwall.detection.keys import key_of
from crawlwall.lake import run_history
from crawlwall.lake.lake import Lake
from crawlwall.lake.run_history import EXAMPLES, Example
from crawlwall.lake.tables import QUARANTINE, REQUESTS
from crawlwall.model.durations import from_micros
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet
from crawlwall.reports.daily.steps import PAYMENT, STEP, steps
from crawlwall.rules.backtests import Backtests
from crawlwall.rules.store import versions
from crawlwall.rules.store.database import Database
from crawlwall.settings import Settings

LOOK_BACK = timedelta(hours=1)
"""A login or payment counts from this long before a decision. Each run reads as much again."""

_LONGEST_EXAMPLE = 400
_CLIENT = ["site", "client_key"]


def refresh(lake: Lake, database: Database, settings: Settings) -> None:
    now = datetime.now(UTC)
    _note_people(lake, database, now)
    _take_examples(lake, database, now - settings.lake_quarantine_retention)
    Backtests(database).expire()


def _note_people(lake: Lake, database: Database, now: datetime) -> None:
    with database.connect() as connection:
        rules = versions.load(connection, versions.current(connection))
        if not (rules.user_cookies or PAYMENT in steps(rules)):
            return
        watched = defaultdict(list)
        for each in people.watched(connection, now - LOOK_BACK):
            watched[each.site, each.key].append(each)
        groups = {key for _, key in watched if is_group(key)}
        exempt = _spared(connection, now) if groups else []
    if not watched:
        return

    def frame(pairs: list[tuple[str, str]], key: str) -> DataFrame:
        table = pa.table(list(map(list, zip(*pairs, strict=True))), ["site", key])
        return F.broadcast(lake.spark.createDataFrame(table))

    recent = lake.read(REQUESTS).where(F.col("stored_at") >= now - LOOK_BACK)
    customers = _customers(recent, groups)
    if exempt:
        marked = frame(exempt, "client_key").withColumn("spared", F.lit(True))
        customers = customers.join(marked, _CLIENT, "left")
        customers = customers.withColumn("groups", F.when(F.isnull("spared"), F.col("groups")))
    counts = _by_key(customers, rules).join(frame(list(watched), "key"), ["site", "key"], "semi")
    sums = counts.groupBy("site", "key").agg(F.count_if("logged_in"), F.count_if("paid")).collect()
    found = [(each, known, paid) for site, key, known, paid in sums for each in watched[site, key]]
    with database.connect() as connection:
        people.note(connection, found)
        connection.commit()


def _spared(connection: Connection, now: datetime) -> list[tuple[str, str]]:
    query = select(spared.c.site, spared.c.key).where(spared.c.until > now).distinct()
    return [(site, key) for site, key in connection.execute(query)]


def _customers(requests: DataFrame, groups: set[str]) -> DataFrame:
    """The clients that logged in or paid, with those of the groups that they were part of."""
    served = F.coalesce(F.col("status") < 400, F.lit(True))
    paid = F.try_element_at("tags", F.lit(STEP)).eqNullSafe(PAYMENT) & served
    group = F.when(F.col("group_key").isin(sorted(groups)), F.col("group_key"))
    clients = requests.where(F.isnull("shield")).groupBy(*_CLIENT)
    return clients.agg(
        F.bool_or(F.isnotnull("user")).alias("logged_in"),
        F.bool_or(paid).alias("paid"),
        F.collect_set(group).alias("groups"),
    ).where(F.col("logged_in") | F.col("paid"))


def _by_key(customers: DataFrame, rules: RuleSet) -> DataFrame:
    own = F.array(F.col("client_key"), key_of(Scope.NETWORK, rules))
    keys = F.array_union(own, F.coalesce("groups", F.array()))
    return customers.select("site", F.explode(keys).alias("key"), "logged_in", "paid")


def _take_examples(lake: Lake, database: Database, oldest: datetime) -> None:
    with database.connect() as connection:
        taken = run_history.awaiting_examples(connection, oldest)
    new = []
    if taken is not None:
        latest = Window.partitionBy("reason").orderBy(F.desc("batch"), F.desc("offset"))
        rejects = lake.read(QUARANTINE).where(F.col("batch") > taken)
        rows = rejects.select(
            "reason",
            F.row_number().over(latest).alias("place"),
            "batch",
            F.unix_micros("stored_at"),
            F.left("source", F.lit(255)),
            F.left(F.coalesce("text", F.lit("")), F.lit(_LONGEST_EXAMPLE)),
        ).where(F.col("place") <= EXAMPLES)
        new = [
            Example(reason, place, batch, from_micros(micros).replace(tzinfo=None), source, text)
            for reason, place, batch, micros, source, text in rows.collect()
        ]
    with database.connect() as connection:
        run_history.replace_examples(connection, new, oldest)
        connection.commit()
