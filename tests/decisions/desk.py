"""A ledger on an empty database and an empty Redis, with short ways to feed and read it."""

from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta

from crawlwall.decisions import switching
from crawlwall.decisions.ledger import Ledger
from crawlwall.decisions.redis_copy import CHANGES, PREFIX
from crawlwall.decisions.sync import Sync
from crawlwall.model.findings import Finding
from crawlwall.rules.files import Draft
from crawlwall.rules.sources import from_store
from tests.rules.deployment import deployed
from tests.rules.samples import rules_of

CRAWLER, OTHER = "203.0.113.7", "198.51.100.9"
GROUP = "9A3C01F2-5B7E11/hotel"
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)

_RULE = "rules: [{indicator: requests, above: 9}]"
RULES = f"""
sites: [{{name: shop, hosts: [www.shop.example]}}]
policies:
  - {{name: fast, window: 1m, slide: 10s, action: block, duration: 1h, {_RULE}}}
  - {{name: mild, window: 1m, slide: 10s, action: throttle, duration: 2h, {_RULE}}}
  - {{name: slow, window: 1h, slide: 5m, action: challenge, duration: 4h, {_RULE}}}
  - {{name: swarm, scope: network, window: 1m, slide: 10s, action: challenge, {_RULE}}}
"""
WITH_GROUPS = f"""{RULES}
  - {{name: alike, scope: group, window: 1m, slide: 10s, action: challenge, {_RULE}}}
"""


def now():
    instant = datetime.now(UTC)
    return instant.replace(microsecond=instant.microsecond // 1000 * 1000)


def finding(key=CRAWLER, policy="fast", site="shop", at=None, start=None, **more):
    """Found `at`, in a window that began half a minute before."""
    at = at or now()
    start = start or at - MINUTE / 2
    return Finding(
        site=site,
        scope={"swarm": "network", "alike": "group"}.get(policy, "client"),
        key=key,
        policy=policy,
        window_start=start,
        window_end=start + (HOUR if policy == "slow" else MINUTE),
        found_at=at,
        score=1,
        reason="Within 1m, this client showed 10 requests (limit 9).",
        evidence=[
            {"indicator": "requests", "value": 10, "comparison": "above", "limit": 9, "weight": 1}
        ],
        **more,
    )


def swarm(key=GROUP, **more):
    return finding(key, "alike", **more)


def crowd(count, first=0, **more):
    return [finding(f"198.18.{n // 250}.{n % 250}", **more) for n in range(first, first + count)]


class Desk:
    def __init__(self, site, ledger):
        self.site, self.ledger, self.redis = site, ledger, site.redis
        self.sync = Sync(ledger)
        self.redis.flushdb()
        self.publish(RULES)

    def publish(self, text):
        self.site.take(Draft(rules_of(text), None), force=True)

    @property
    def rules(self):
        return from_store(self.site.store, "current")

    def enforce(self, *policies, site="shop"):
        selection = switching.to_enforce(self.ledger, site, policies)
        return switching.start_enforcing(self.ledger, selection, "ann")

    def record(self, *findings, clients=1000, origin="live", rules=None, at=None, ledger=None):
        return (ledger or self.ledger).record(
            findings, rules or self.rules, origin=origin, clients={"shop": clients}, now=at
        )

    def entries(self):
        """What nginx would read: each entry's action, end and reference."""
        keys = list(self.redis.scan_iter(f"{PREFIX}d:*", count=1000))
        values = self.redis.mget(keys) if keys else []
        return {k.removeprefix(f"{PREFIX}d:"): v.split() for k, v in zip(keys, values, strict=True)}

    def stopped(self):
        return {entry.split()[2]: value[0] for entry, value in self.entries().items()}

    def changes(self):
        return [(n, f["entry"], f["value"]) for n, f in self.redis.xrange(CHANGES)]


@contextmanager
def desk_at(mysql_url, redis_url):
    with deployed(mysql_url, redis_url) as site, closing(Ledger.open(site.settings)) as ledger:
        yield Desk(site, ledger)
