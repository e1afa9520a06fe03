"""A request's key in each scope."""

from collections.abc import Callable
from functools import partial

from pyspark.sql import Column
from pyspark.sql import functions as F

from crawlwall.logs.addresses import network_key
from crawlwall.logs.bridge import each_text
from crawlwall.model.policies import Scope
from crawlwall.model.rule_set import RuleSet


def key_of(scope: Scope, rules: RuleSet) -> Column:
    """Null for a filtered request's group."""
    key = F.col("group_key" if scope is Scope.GROUP else "client_key")
    return each_text(key, network_of(rules)) if scope is Scope.NETWORK else key


def network_of(rules: RuleSet) -> Callable[[str], str]:
    ipv4, ipv6 = rules.ipv4_network_prefix, rules.ipv6_network_prefix
    return partial(network_key, ipv4_prefix=ipv4, ipv6_prefix=ipv6)
