"""A person's requests among the samples of decisions on others, such as their network."""

from collections import defaultdict

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions import erasing
from crawlwall.decisions.ledger import CLOCK_SKEW
from crawlwall.decisions.rows import chunks
from crawlwall.decisions.store import LedgerStore
from crawlwall.model.durations import epoch_ms, from_micros
from crawlwall.model.findings import Sample

_AT_ONCE = 100_000
_SCHEMA = pa.schema({"number": pa.int64(), "millis": pa.int64(), "shown": pa.string()})


def theirs(
    ledger: LedgerStore, requests: DataFrame | None, tokens: list[str], *, of_clients: bool
) -> dict[int, list[Sample]]:
    """By the decision's id. With `of_clients`, also from decisions on the addresses they used."""
    found = list(erasing.samples_with(ledger, tokens))
    if requests is not None:
        found += _matching(ledger, requests, of_clients)
    by_decision: defaultdict[int, list[Sample]] = defaultdict(list)
    for number, sample in found:
        if sample not in by_decision[number]:
            by_decision[number].append(sample)
    return by_decision


def _matching(
    ledger: LedgerStore, requests: DataFrame, of_clients: bool
) -> list[tuple[int, Sample]]:
    """A sample names no client, so it is known by its time and target."""
    ((first, keys),) = requests.agg(
        F.min(F.unix_micros("time")), F.collect_set("client_key")
    ).collect()
    if first is None:
        return []
    found = []
    candidates = erasing.samples(
        ledger, keys if of_clients else [], from_micros(first) - CLOCK_SKEW
    )
    for some in chunks(candidates, _AT_ONCE):
        columns = (
            range(len(some)),
            [epoch_ms(sample.time) for _, sample in some],
            [sample.target or "" for _, sample in some],
        )
        shown = requests.sparkSession.createDataFrame(
            pa.table(list(map(list, columns)), schema=_SCHEMA)
        )
        # A sample's target may be cut short.
        same = (F.unix_millis("time") == F.col("millis")) & F.startswith(
            F.coalesce("target", F.lit("")), "shown"
        )
        matched = requests.join(F.broadcast(shown), same).select("number").distinct()
        found += [some[row.number] for row in matched.collect()]
    return found
