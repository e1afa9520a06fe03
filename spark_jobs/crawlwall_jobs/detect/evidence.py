"""Which stored requests a policy may meet after a change of rules."""

from datetime import datetime
from typing import NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from crawlwall.decisions.standing import feeding
from crawlwall.model.durations import from_epoch_ms
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.sources import from_store
from crawlwall.rules.store.store import RuleStore


class Evidence(NamedTuple):
    requests: DataFrame
    lacking_until: datetime | None
    """The time of the last request that was left out."""


def fit_for(rules: RuleSet, requests: DataFrame, store: RuleStore) -> Evidence:
    """Without requests that were cleaned differently, and for other policies than these.

    A lower limit on fewer critical pages would stop people for the pages that no longer count.
    """
    unfit = {}
    for stamp, last in requests.groupBy("rule_set").agg(F.max(F.unix_millis("time"))).collect():
        earlier = from_store(store, stamp).rules
        if feeding(earlier) != feeding(rules) and not set(rules.policies) <= set(earlier.policies):
            unfit[stamp] = from_epoch_ms(last)
    fit = requests.where(~F.col("rule_set").isin(list(unfit)))
    return Evidence(fit, max(unfit.values(), default=None))
