"""What nginx would have done with each request, had it enforced a scan's decisions."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions.choice import SPARED_MS, after_next_run
from crawlwall.detection.baselines import Baselines
from crawlwall.detection.observations import Mask, Numbers, Observations
from crawlwall.detection.observing import REQUEST_ID, request_id
from crawlwall.detection.parcels import each_bucket
from crawlwall.detection.scopes import millis_of
from crawlwall.detection.timeline import Timeline
from crawlwall.logs.bridge import Batches
from crawlwall.model.indicators import Series
from crawlwall.model.policies import Action, Scope

ALLOW = "allow"
COLUMNS = (
    *("site", "scope", "key", "action"),
    *("decided_at", "until", "window_start", "window_end", "found_at"),
)
"""What is needed of the decisions."""

_ACTIONS = (ALLOW, *(action.value for action in Action))
_ASSETS = Series("assets", when="asset and judged", filtered_too=True)
_STOPPED = pa.schema({**dict.fromkeys(REQUEST_ID, pa.int64()), "action": pa.string()})


@dataclass(frozen=True)
class Verdicts:
    decisions: pa.Table
    """From `fold.decide`, so those on one key never overlap."""
    baselines: Baselines | None = None

    def added_to(self, requests: DataFrame, observed: DataFrame) -> DataFrame:
        """Give the kept requests their `action`. `observed` are their parcels."""

        def stopped(seen: Observations) -> Batches:
            strengths = self.strengths(seen)
            rows = np.flatnonzero(strengths)
            actions = pa.array(_ACTIONS).take(strengths[rows])
            yield pa.record_batch([*(seen.at(n, rows) for n in REQUEST_ID), actions], _STOPPED)

        named = requests.drop("action").withColumns(request_id())
        found = each_bucket(observed, stopped, _STOPPED, among="")
        joined = named.join(found, list(REQUEST_ID), "left")
        return joined.withColumn("action", F.coalesce("action", F.lit(ALLOW)))

    def strengths(self, seen: Observations) -> Numbers:
        """For each request 0, or how strong the strongest decision in force on its keys is.

        A decision touches only kept requests later than itself, and never a shielded one.
        """
        strengths = np.zeros(len(seen), np.int8)
        for scope in Scope:
            decisions = in_scope(self.decisions, scope)
            rows, which = covered(seen, scope, decisions, "decided_at", "until")
            touched = seen.at("time", rows) > millis_of(decisions["decided_at"])[which]
            if scope is Scope.GROUP and len(rows):
                touched &= ~self._spared(seen, decisions, rows, which)
            rows, which = rows[touched], which[touched]
            own = pc.index_in(decisions["action"], pa.array(_ACTIONS)).to_numpy()[which]
            strengths[rows] = np.maximum(strengths[rows], own)
        return strengths

    def _spared(
        self, seen: Observations, decisions: pa.Table, rows: Numbers, which: Numbers
    ) -> Mask:
        """As the jobs would have spared the clients that meet a decision on a group.

        At once if one loaded assets as part of the finding's window, or does so during the
        decision. For assets from the day before it, from the next scheduled run on.
        """
        clients = seen.keys("client_key")
        theirs = np.flatnonzero(np.isin(clients, clients[rows]))
        # A page and its assets often share a second, and only earlier lines can spare it.
        order = np.lexsort((seen.at("line", theirs), seen.at("time", theirs)))
        some, place = seen.only(theirs[order]), np.argsort(order)[np.searchsorted(theirs, rows)]
        (self.baselines or Baselines()).apply(some)
        before, after = Timeline(some, Scope.CLIENT, 0).nearest(_ASSETS)
        start, end, decided_at = (
            millis_of(decisions[name]) for name in ("window_start", "window_end", "decided_at")
        )
        members, of = covered(some, Scope.GROUP, decisions, "window_start", "window_end")
        loaded = (before[members] >= start[of]) | (after[members] < end[of])
        loaders = of[loaded] << 32 | clients[theirs[order][members[loaded]]]
        last, since = before[place], decided_at[which]
        known = (last >= since - SPARED_MS) & (seen.at("time", rows) >= after_next_run(since))
        as_member = np.isin(which << 32 | clients[rows], loaders) & (last >= start[which])
        spared: Mask = (last > since) | known | as_member
        return spared


def in_scope(decisions: pa.Table, scope: Scope) -> pa.Table:
    return decisions.filter(pc.equal(decisions["scope"], scope.value))


def under(seen: Observations, scope: Scope, decisions: pa.Table) -> tuple[Numbers, ...]:
    """The kept requests, not shielded, of the keys of these decisions. And both sides' keys."""
    rows = np.flatnonzero(seen.shows("kept and not shielded")) if len(decisions) else np.arange(0)
    ours, theirs = seen.matched(rows, decisions, {"site": "site", "key": f"{scope}_key"})
    listed = np.isin(ours, theirs)
    return rows[listed], ours[listed], theirs


def covered(
    seen: Observations, scope: Scope, decisions: pa.Table, since: str, until: str
) -> tuple[Numbers, Numbers]:
    """Of those requests, the ones between two of a decision's times, and that decision's row."""
    rows, ours, theirs = under(seen, scope, decisions)
    time, starts = seen.at("time", rows), millis_of(decisions[since])
    keys, moments = np.unique(theirs), np.unique(starts)

    def position(key: Numbers, moment: Numbers) -> Numbers:
        return np.searchsorted(keys, key) << 32 | np.searchsorted(moments, moment, "right")

    order = np.argsort(positions := position(theirs, starts))
    which = order[np.searchsorted(positions[order], position(ours, time), "right") - 1]
    began = (theirs[which] == ours) & (starts[which] <= time)
    inside = began & (time < millis_of(decisions[until])[which])
    return rows[inside], which[inside]
