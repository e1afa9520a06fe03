"""The report's tables, from its figures. Spark fetches the few requests that they show."""

from collections import Counter, defaultdict
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from crawlwall.decisions.fold import KEY
from crawlwall.detection.observing import REQUEST_ID, request_id
from crawlwall.model.crawler_list import by_name
from crawlwall.model.crawlers import Treatments
from crawlwall.model.durations import format_duration
from crawlwall.model.findings import SAMPLES
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.summary import Declared, Offender, Page, Reject, SampleRequest, Suggestion
from crawlwall.reports.figures import (
    BY_STOPPED,
    MOST_PAGES,
    PAGE_ORDER,
    Figures,
    Topic,
    busiest_pollers,
    summed,
)

_MOST_OFFENDERS = 25
_TEXT_CHARS = 1000

Rows = list[dict[str, Any]]


class Tables(NamedTuple):
    offenders: list[Offender]
    pages: list[Page]
    suggestions: list[Suggestion]


def first_decisions(decisions: pa.Table) -> pa.Table:
    """Each key's first, with how many `decisions` it has. `n` numbers them in their keys' order."""
    ordered = decisions.sort_by([(name, "ascending") for name in (*KEY, "decided_at")])
    numbered = ordered.append_column("row", pa.array(np.arange(len(ordered))))
    keys = numbered.group_by(KEY).aggregate([("row", "min"), ("row", "count")]).sort_by("row_min")
    firsts = ordered.take(keys["row_min"]).append_column("decisions", keys["row_count"])
    return firsts.append_column("n", pa.array(np.arange(len(firsts))))


def declared(figures: Figures, rules: RuleSet) -> list[Declared]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for row in figures[Topic.CRAWLERS].to_pylist() if Topic.CRAWLERS in figures else []:
        counts[row.pop("label").rpartition(" (")[0]].update(row)
    treatments, found = Treatments(rules.crawlers), []
    for name, count in sorted(counts.items(), key=lambda item: (-item[1]["requests"], item[0])):
        if crawler := by_name().get(name.lower()):
            count["unverifiable"] = count["requests"] - count["verified"] - count["impostor"]
            known = crawler._asdict() | {"treatment": treatments.of(crawler)}
            found.append(Declared(**known, **count))
    return found


def rejects(quarantine: DataFrame, each: int = 3) -> list[Reject]:
    place = F.row_number().over(Window.partitionBy("reason").orderBy("source", "line"))
    first = quarantine.withColumn("place", place).where(F.col("place") <= each).drop("place")
    return [Reject(**row.asDict()) for row in first.withColumn("text", _cut("text")).collect()]


def tables(figures: Figures, firsts: pa.Table, decisions: DataFrame, requests: DataFrame) -> Tables:
    pages, pollers, worst, samples = ([], [], [], [])
    if Topic.PAGES in figures:
        pages = figures[Topic.PAGES].sort_by(PAGE_ORDER).slice(0, MOST_PAGES).to_pylist()
    if Topic.POLLERS in figures:
        pollers = busiest_pollers(figures[Topic.POLLERS]).to_pylist()
    if Topic.KEYS in figures:
        keys = summed(figures[Topic.KEYS], "n").sort_by([*BY_STOPPED, ("n", "ascending")])
        keys, each = keys.slice(0, _MOST_OFFENDERS), figures[Topic.SAMPLES]
        worst = _with_decisions(keys, firsts, decisions)
        each = each.filter(pc.is_in(each["n"], keys["n"]))
        samples = each.sort_by([("time", "ascending"), ("line", "ascending")]).to_pylist()
    shown = _fetched(requests, [*pages, *pollers, *samples])

    def sample(row: dict[str, Any]) -> SampleRequest:
        return SampleRequest(**{n: shown[_id(row)][n] for n in SampleRequest.model_fields})

    return Tables(
        [
            Offender(**key, samples=[sample(s) for s in samples if s["n"] == key["n"]][-SAMPLES:])
            for key in worst
        ],
        sorted(
            (Page(**page | {"path": shown[_id(page)]["path"]}) for page in pages),
            key=lambda page: (-page.stopped, -page.requests, page.site, page.path),
        ),
        [_suggestion(poller, sample(poller)) for poller in pollers],
    )


def _with_decisions(keys: pa.Table, firsts: pa.Table, decisions: DataFrame) -> Rows:
    chosen = firsts.take(keys["n"]).select([*KEY, "decided_at", "decisions", "n"])
    wanted = F.broadcast(decisions.sparkSession.createDataFrame(chosen))
    found = decisions.join(wanted, [*KEY, "decided_at"], "inner").toArrow().to_pylist()
    by_number = {row["n"]: row for row in found}
    return [by_number[key["n"]] | key for key in keys.to_pylist()]


def _fetched(requests: DataFrame, wanted: Rows) -> dict[tuple[int, ...], dict[str, Any]]:
    if not wanted:
        return {}
    sources, lines = (", ".join(map(str, each)) for each in zip(*map(_id, wanted), strict=True))
    some = requests.withColumns(request_id()).where(
        f"line in ({lines}) and source_hash in ({sources})"
    )
    texts = map(_cut, ("target", "user_agent", "referer"))
    rows = some.select(*REQUEST_ID, "time", "client", "method", "status", "path", *texts)
    return {_id(row): row for row in rows.toArrow().to_pylist()}


def _id(row: dict[str, Any]) -> tuple[int, ...]:
    return tuple(row[name] for name in REQUEST_ID)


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


def _cut(name: str) -> Column:
    return F.left(name, F.lit(_TEXT_CHARS)).alias(name)
