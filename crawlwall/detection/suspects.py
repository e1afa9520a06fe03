"""Narrowing many requests down to those that some policies must see, without losing a finding.

A key is scored on the requests of its *unit*: a client, or its whole address block when a policy
looks at blocks. The requests here have a `network_key`.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.logs.packed import Packed
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet, enabled

_BLOCK = ["site", "network_key"]
_SLOTS_FOR_A_UNIT, _MOST_SLOTS = 200, 2**26
_SAMPLED = 2_000
"""Of a crowded unit's requests. So many tell its size within a few percent."""


def looks_at_blocks(rules: RuleSet) -> bool:
    return any(
        policy.scope is Scope.NETWORK or indicator.of_network
        for policy in enabled(rules.policies)
        for indicator in policy.indicators
    )


def evidence_for(requests: Packed, rules: RuleSet) -> Packed:
    """Most requests are for assets, which few policies read. A group's spare its clients."""
    with_assets = any(
        policy.scope is Scope.GROUP or indicator.series.filtered_too
        for policy in enabled(rules.policies)
        for indicator in policy.indicators
    )
    return requests if with_assets else requests.where(~pl.col("filtered"))


def around(requests: Packed, touched: Packed, rules: RuleSet) -> Packed:
    """The requests of the units that have one among the `touched`, and of a few others.

    A join would build its table anew for each batch, which takes longer than scoring.
    """
    unit = _BLOCK if looks_at_blocks(rules) else ["site", "client_key"]
    hashes = touched.then(lambda batch: batch[unit].hash_rows().unique().to_frame("hash"))
    known = pl.concat(hashes.collected()).to_series().to_numpy()
    size = np.uint64(min(_SLOTS_FOR_A_UNIT * len(known) + 1, _MOST_SLOTS))
    slots = np.zeros(size, bool)
    slots[known % size] = True
    bits = np.packbits(slots, bitorder="little")

    def near(batch: pl.DataFrame) -> pl.DataFrame:
        slot = batch[unit].hash_rows().to_numpy() % size
        return batch.filter(bits[slot >> 3] >> (slot & 7) & 1 == 1)

    return requests.then(near)


@dataclass(frozen=True)
class Thinning:
    """Cuts the largest units down to a random part, so that one task can hold each.

    Nobody may seem to load no assets for it. So a client's assets are thinned only if they are
    many themselves, and a block loses whole clients.
    """

    clients: DataFrame | None = None
    blocks: DataFrame | None = None
    """Each with the `step` at which its requests, or its clients, are kept."""

    @staticmethod
    def share(most: int) -> float:
        return min(_SAMPLED / most, 1.0)

    @classmethod
    def to(cls, most: int, requests: DataFrame) -> Self:
        """`most` is about how many kept requests, or assets, a client keeps. A block keeps more.

        The `requests` are a random `share` of all.
        """
        most_sampled = most * cls.share(most)
        if _crowded(requests, _BLOCK, most_sampled) is None:
            return cls()
        clients = _crowded(requests, ["site", "client_key", "filtered"], most_sampled)
        return cls(clients, _crowded(cls(clients).applied(requests), _BLOCK, 3 * most_sampled))

    def __bool__(self) -> bool:
        return self.clients is not None or self.blocks is not None

    def applied(self, requests: DataFrame, *, to_blocks: bool = True) -> DataFrame:
        for units, each in ((self.clients, "line"), (to_blocks and self.blocks, "client_key")):
            if isinstance(units, DataFrame):
                joined = requests.join(F.broadcast(units), units.drop("step").columns, "left")
                chosen = F.xxhash64(each) % F.coalesce("step", F.lit(1)) == 0
                requests = joined.where(chosen).drop("step")
        return requests


def _crowded(requests: DataFrame, unit: list[str], most: float) -> DataFrame | None:
    step = F.ceil(F.count("*") / most).alias("step")
    units = requests.groupBy(*unit).agg(step).where("step > 1").toArrow()
    return requests.sparkSession.createDataFrame(units) if len(units) else None
