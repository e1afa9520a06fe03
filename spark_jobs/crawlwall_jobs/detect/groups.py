"""Looking after decided groups: spare the people in them, and release those that are people."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.decisions import releasing, sparing
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.detection.passes import like_people, pass_rates
from crawlwall.model.decisions import Decision, State
from crawlwall.model.policies import Action

_AUTHOR = "scheduled"


class Tended(NamedTuple):
    spared: int = 0
    """Clients that are newly spared, or for longer."""
    released: Sequence[Decision] = ()


def tend(spark: SparkSession, requests: DataFrame, ledger: LedgerStore) -> Tended:
    """`requests` are the lake's, with the filtered ones. Without a group, none is read."""
    if not (decided := releasing.active_groups(ledger)):
        return Tended()
    recent = requests.where(F.col("time") > moment() - sparing.SPARED_FOR)
    # Also for groups that are only observed, so that all is ready when their policy enforces.
    people = like_people(recent, _frame(spark, decided), sparing.MOST_SPARED).toArrow()
    sightings = {(row["site"], row["client_key"]): row["seen"] for row in people.to_pylist()}
    spared = sparing.spare(ledger, sightings, _AUTHOR)

    challenged = {
        each.reference: each
        for each in decided
        if each.state is State.ENFORCED and each.action is Action.CHALLENGE
    }
    if not challenged:
        return Tended(spared)
    since = min(each.decided_at for each in challenged.values())
    groups = _frame(spark, list(challenged.values()))
    released = []
    for reference, *figures in pass_rates(recent.where(F.col("time") >= since), groups).collect():
        decision, rate = challenged[reference], releasing.PassRate(*figures)
        if rate.is_of_people and releasing.release(ledger, decision, rate, _AUTHOR):
            released.append(decision)
    return Tended(spared, released)


def _frame(spark: SparkSession, decided: Sequence[Decision]) -> DataFrame:
    rows = [
        {"reference": d.reference, "site": d.site, "group_key": d.key, "decided_at": d.decided_at}
        for d in decided
    ]
    return spark.createDataFrame(pa.Table.from_pylist(rows))
