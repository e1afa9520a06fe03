"""What each quarter of an hour says about a site. Each of its clients has one vote on a topic."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.detection.baselines import PERIOD_MS, Topic
from crawlwall.detection.observations import (
    Mask,
    Numbers,
    Observations,
    begins,
    in_order,
    is_first,
    numbered,
)
from crawlwall.detection.parcels import each_bucket
from crawlwall.logs.bridge import Batches

_FEWEST_ASSETS = 4
"""A few icons reach the log even where a CDN serves the rest."""
_FOLLOWS_MS = 2_000
_MOST_SHAPES_OF_A_VOTER = 30

_KEY = {"site": pa.string(), "period": pa.int64(), "topic": pa.string(), "key": pa.string()}
_SCHEMA = pa.schema({**_KEY, "seen": pa.int64(), "hits": pa.int64()})


def tallies(observed: DataFrame) -> DataFrame:
    """By `site`, `period`, `topic` and `key`: the clients `seen`, and the `hits` among them."""
    of_buckets = each_bucket(observed, lambda seen: _Visits(seen).votes(), _SCHEMA)
    return of_buckets.groupBy(*_KEY).agg(*(F.sum(n).alias(n) for n in ("seen", "hits")))


class _Visits:
    """A visit is one client's requests in one period."""

    def __init__(self, seen: Observations) -> None:
        self._seen, self._period = seen, seen["time"] // PERIOD_MS
        clients = seen.keys("client_key")
        order = in_order(clients)
        new = begins(clients[order], self._period[order])
        self._rows, self._visit = order[new], np.empty_like(order)
        self._visit[order] = np.cumsum(new) - 1

    def votes(self) -> Batches:
        seen, count, browsed = self._seen, self._count, "page and claims_a_browser"
        # A page's broken pictures show that assets reach the log. A scanner's guesses do not.
        linked_assets = count("asset and linked")
        loads = linked_assets + count("asset and not linked and not failed") >= _FEWEST_ASSETS
        browses = loads & (count(browsed) > 0)
        odd = count(f"{browsed} and impossible") + count(f"{browsed} and inconsistent")
        everyone = np.ones(len(loads), bool)
        of_sites = {
            Topic.USUAL_CLIENTS: (everyone, everyone),
            Topic.USUAL_ASSET_SHARE: (count(f"{browsed} and linked and not failed") > 0, loads),
            Topic.SEARCHERS_ASSET_SHARE: (
                count(f"{browsed} and searched and not failed") > 0,
                loads,
            ),
            Topic.USUAL_REFERER_SHARE: (browses, linked_assets > 0),
            Topic.USUAL_GENUINE_SHARE: (browses, odd == 0),
        }
        for topic, (votes, hits) in of_sites.items():
            yield self._counted(topic, self._rows, votes, hits)

        rows = self._firsts(np.flatnonzero(seen.shows("kept")), "group_key")
        everyone = np.ones(len(rows), bool)
        yield self._counted(Topic.USUAL_GROUP_CLIENTS, rows, everyone, everyone, "group_key")

        pages = np.flatnonzero(seen.shows("page"))
        rows = self._firsts(pages[np.lexsort((seen["line"][pages], seen["time"][pages]))], "shape")
        rows = rows[in_order(self._visit[rows])]
        visit = self._visit[rows]
        reads = loads[visit] & (np.bincount(visit)[visit] <= _MOST_SHAPES_OF_A_VOTER)
        soon = ~begins(visit) & (np.diff(seen["time"][rows], prepend=0) <= _FOLLOWS_MS)
        yield self._counted(Topic.EMBEDDED, rows, reads, soon, "shape")

    def _count(self, condition: str) -> Numbers:
        return np.bincount(self._visit[self._seen.shows(condition)], minlength=len(self._rows))

    def _firsts(self, rows: Numbers, text: str) -> Numbers:
        """Of these rows, each visit's first with each such text."""
        pairs = self._visit[rows].astype(np.int64) << 32 | self._seen[text][rows]
        firsts: Numbers = rows[is_first(numbered(pairs))]
        return firsts

    def _counted(
        self, topic: Topic, rows: Numbers, votes: Mask, hits: Mask, key: str | None = None
    ) -> pa.RecordBatch:
        """One who does not vote still asks for the baseline."""
        seen = self._seen
        keys = seen.keys(key)[rows] if key else seen["site"][rows]
        tally = numbered(self._period[rows] << 32 | keys)
        firsts = rows[is_first(tally)]
        columns = (
            seen.text("site", firsts),
            self._period[firsts],
            pa.repeat(topic.value, len(firsts)),
            seen.text(key, firsts) if key else pa.repeat("", len(firsts)),
            *(np.bincount(tally[these], minlength=len(firsts)) for these in (votes, votes & hits)),
        )
        return pa.record_batch(list(columns), _SCHEMA)
