"""The report's tables. Each brings a few rows to the driver, however large the scan."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import reduce
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql.types import TimestampType

from crawlwall.crawlers.naming import with_crawler
from crawlwall.decisions.fold import KEY
from crawlwall.decisions.verdicts import ALLOW
from crawlwall.detection.panes import key_of
from crawlwall.logs.columns import from_micros
from crawlwall.model.addresses import Shield
from crawlwall.model.crawler_list import by_name
from crawlwall.model.crawlers import Treatments
from crawlwall.model.durations import format_duration
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet, enabled
from crawlwall.model.summary import Declared, Offender, Page, Reject, SampleRequest, Suggestion

_TEXT_CHARS = 1000


class _Moment(NamedTuple):
    """A key's requests in a stretch of time, both ends included."""

    site: str
    scope: Scope
    key: str
    start: datetime
    end: datetime


def request_counts() -> list[Column]:
    return [F.count("*").alias("requests"), F.count_if(F.col("action") != ALLOW).alias("stopped")]


def pages(verdicts: DataFrame, most: int = 15) -> list[Page]:
    counts = verdicts.where("path is not null").groupBy("site", "path").agg(*request_counts())
    top = counts.orderBy(F.desc("stopped"), F.desc("requests"), "site", "path").limit(most)
    return [Page(**row) for row in _rows(top)]


def declared(verdicts: DataFrame, rules: RuleSet) -> list[Declared]:
    named = with_crawler(verdicts, rules).groupBy("crawler")
    verified = F.count_if(F.col("shield") == Shield.SEARCH_ENGINE.value).alias("verified")
    rows = named.agg(*request_counts(), verified, F.count_if("impostor").alias("impostor"))
    treatments, found = Treatments(rules.crawlers), []
    for row in sorted(rows.collect(), key=lambda row: (-row.requests, row.crawler or "")):
        if crawler := by_name().get((row.crawler or "").lower()):
            unverifiable = row.requests - row.verified - row.impostor
            known = crawler._asdict() | {"treatment": treatments.of(crawler)}
            found.append(Declared(**known, **row.asDict(), unverifiable=unverifiable))
    return found


def decision_counts(decisions: DataFrame) -> tuple[int, int]:
    """All decisions, and the keys they are on."""
    [(total, keys)] = decisions.agg(F.count("*"), F.count_distinct(*KEY)).collect()
    return total, keys


def rejects(quarantine: DataFrame, each: int = 3) -> list[Reject]:
    place = F.row_number().over(Window.partitionBy("reason").orderBy("source", "line"))
    first = quarantine.withColumn("place", place).where(F.col("place") <= each).drop("place")
    return [Reject(**row) for row in _rows(first.withColumn("text", _cut("text")))]


def offenders_and_suggestions(
    verdicts: DataFrame, decisions: DataFrame, rules: RuleSet
) -> tuple[list[Offender], list[Suggestion]]:
    """Together, because one query fetches the sample requests of both."""
    worst, pollers = most_stopped(decided_keys(verdicts, decisions, rules), 25), _pollers(verdicts)
    moments = [
        _Moment(row["site"], Scope(row["scope"]), row["key"], row["window_start"], row["found_at"])
        for row in worst
    ] + [_Moment(r["site"], Scope.CLIENT, r["client_key"], r["last"], r["last"]) for r in pollers]
    samples = _samples(verdicts, moments, rules)
    offenders = [Offender(**row, samples=samples[n]) for n, row in enumerate(worst)]
    return offenders, [
        _suggestion(row, samples[n][-1]) for n, row in enumerate(pollers, start=len(worst))
    ]


def decided_keys(verdicts: DataFrame, decisions: DataFrame, rules: RuleSet) -> DataFrame:
    """Each key's first decision, with its numbers of `decisions`, `requests` and `stopped`, and of
    `clients` and `stopped_clients`."""
    of_key = Window.partitionBy(*KEY)
    first = decisions.withColumns(
        {"decisions": F.count("*").over(of_key), "earliest": F.min("decided_at").over(of_key)}
    ).where("decided_at = earliest")
    theirs = [
        verdicts.withColumns({"scope": F.lit(scope.value), "key": key_of(scope, rules)})
        .join(decisions.select(*KEY), list(KEY), "left_semi")
        .select(*KEY, "client_key", "action")
        for scope in {Scope.CLIENT, *(policy.scope for policy in enabled(rules.policies))}
    ]
    by_client = reduce(DataFrame.union, theirs).groupBy(*KEY, "client_key").agg(*request_counts())
    counts = by_client.groupBy(*KEY).agg(
        F.sum("requests").alias("requests"),
        F.sum("stopped").alias("stopped"),
        F.count("*").alias("clients"),
        F.count_if(F.col("stopped") > 0).alias("stopped_clients"),
    )
    return counts.join(first, list(KEY), "inner")


def most_stopped(keys: DataFrame, most: int) -> list[dict[str, Any]]:
    return _rows(keys.orderBy(F.desc("stopped"), F.desc("requests"), *KEY).limit(most))


def _pollers(requests: DataFrame, most: int = 10) -> list[dict[str, Any]]:
    """Clients that call one address, unhurried and evenly, for half an hour or more."""
    seconds = F.unix_seconds("time")
    unprompted = ~F.col("direct").eqNullSafe(False) | (F.col("method") == "HEAD")
    page = F.xxhash64("method", "path")
    clients = (
        requests.where(F.col("shield").isNull() & unprompted & F.col("path").isNotNull())
        .groupBy("site", "client_key")
        .agg(
            F.count("*").alias("requests"),
            (F.min(page) == F.max(page)).alias("one_page"),
            F.count_if(F.col("critical") | (F.col("status") >= 400)).alias("suspicious"),
            (F.max(seconds) - F.min(seconds)).alias("span"),
            F.stddev_pop(seconds).alias("spread"),
            F.max("time").alias("last"),
        )
    )
    # Times spread evenly over a span have a standard deviation of 0.29 of it.
    steady = clients.where(
        "one_page and requests >= 12 and suspicious * 10 <= requests"
        " and span >= greatest(1800, 9 * requests) and spread between 0.26 * span and 0.33 * span"
    )
    return _rows(steady.orderBy(F.desc("requests"), "site", "client_key").limit(most))


def _suggestion(poller: dict[str, Any], sample: SampleRequest) -> Suggestion:
    seconds = poller["span"] / (poller["requests"] - 1)
    pause = timedelta(seconds=round(seconds) if seconds < 90 else round(seconds / 60) * 60)
    kind = "a callback" if sample.method == "POST" else "an uptime monitor or a feed reader"
    return Suggestion(
        site=poller["site"],
        client=sample.client,
        user_agent=sample.user_agent,
        requests=poller["requests"],
        why=f"Calls only {sample.target}, about every {format_duration(pause)}, like {kind}.",
    )


def _samples(
    requests: DataFrame, moments: Sequence[_Moment], rules: RuleSet, each: int = 5
) -> dict[int, list[SampleRequest]]:
    """The last requests of each moment, by its place in the list."""
    samples: defaultdict[int, list[SampleRequest]] = defaultdict(list)
    if not moments:
        return samples
    table = pa.Table.from_pylist([{"n": n, **m._asdict()} for n, m in enumerate(moments)])
    wanted = F.broadcast(requests.sparkSession.createDataFrame(table))
    keys = (
        F.struct(F.lit(scope.value).alias("scope"), key_of(scope, rules).alias("key"))
        for scope in {moment.scope for moment in moments}
    )
    theirs = requests.select("*", F.inline(F.array(*keys))).join(wanted, list(KEY))
    # A finding's time is cut to the millisecond.
    inside = theirs.where("time >= start and unix_millis(time) <= unix_millis(end)")
    newest = Window.partitionBy("n").orderBy(F.desc("time"), F.desc("source"), F.desc("line"))
    last = inside.withColumn("place", F.row_number().over(newest)).where(f"place <= {each}")
    columns = ("n", "place", "time", "client", "method", "status")
    rows = _rows(last.select(*columns, *map(_cut, ("target", "user_agent", "referer"))))
    for row in sorted(rows, key=lambda row: -row["place"]):
        samples[row["n"]].append(SampleRequest(**{k: row[k] for k in SampleRequest.model_fields}))
    return samples


def _cut(name: str) -> Column:
    return F.left(name, F.lit(_TEXT_CHARS)).alias(name)


def _rows(frame: DataFrame) -> list[dict[str, Any]]:
    times = [field.name for field in frame.schema if isinstance(field.dataType, TimestampType)]
    rows = frame.withColumns({name: F.unix_micros(name) for name in times}).collect()
    return [row.asDict(True) | {name: from_micros(row[name]) for name in times} for row in rows]
