"""From panes to findings: a policy's score reached its threshold for a key in a window."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from functools import reduce

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.detection.measure import Panes, series_by_scope, with_network
from crawlwall.detection.panes import KEY, windows
from crawlwall.detection.readings import Reading
from crawlwall.model.durations import format_duration, millis
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Policy, Rule, Scope, Window
from crawlwall.model.rule_set import RuleSet, enabled

LATENESS_MS = 30_000
"""How long a window waits for stragglers before it counts as closed."""

FINDING_SCHEMA = """
    site string, scope string, key string, policy string, window_start timestamp,
    window_end timestamp, found_at timestamp, score bigint, reason string,
    evidence array<struct<
        indicator: string, value: bigint, comparison: string, `limit`: bigint, weight: bigint
    >>
"""


def score(spark: SparkSession, panes: Panes, rules: RuleSet, now: datetime) -> DataFrame:
    """One finding for each policy, key and window, at the first moment its score was enough.

    Its evidence holds no later request. `now` is the time up to which requests are known: rules
    that wait for a window's close do not fire in windows still open then.
    """
    return Scoring(rules, now).findings(spark, panes)


class Scoring:
    """`score` for a caller that repeats it: building the expressions takes a third of a second."""

    def __init__(self, rules: RuleSet, now: datetime) -> None:
        groups: defaultdict[tuple[Scope, Window], list[Policy]] = defaultdict(list)
        for policy in enabled(rules.policies):
            groups[policy.scope, policy.windows].append(policy)
        self._scorers = [
            _Scorer(rules, scope, window, policies, int(now.timestamp() * 1000))
            for (scope, window), policies in groups.items()
        ]

    def findings(self, spark: SparkSession, panes: Panes) -> DataFrame:
        found = [scorer.findings(panes) for scorer in self._scorers]
        return reduce(DataFrame.unionByName, found) if found else no_rows(spark, FINDING_SCHEMA)


def no_rows(spark: SparkSession, schema: str) -> DataFrame:
    return spark.range(0).select(F.from_json(F.lit("{}"), schema).alias("row")).select("row.*")


class _Scorer:
    """The policies that share a scope and a window, scored in one pass over those windows."""

    def __init__(
        self, rules: RuleSet, scope: Scope, window: Window, policies: Sequence[Policy], now_ms: int
    ) -> None:
        self.rules, self.scope, self.window, self.policies = rules, scope, window, policies
        self.now_ms = now_ms
        self.end = F.col("start") + millis(window.length)
        distinct = dict.fromkeys(rule for policy in policies for rule in policy.active_rules)
        self.names = {rule: f"rule_{n}" for n, rule in enumerate(distinct)}
        own = [rule for rule in self.names if not self._is_borrowed(rule)]
        self.hit_times = {self.names[rule]: self._hit_time(rule) for rule in own}
        self.found = {f"found_{n}": self._found_at(policy) for n, policy in enumerate(policies)}
        self.results = F.inline(
            F.array(*(self._result(p, F.col(f"found_{n}")) for n, p in enumerate(policies)))
        )
        self.columns = [
            F.col("site"),
            F.lit(scope.value).alias("scope"),
            F.col("key"),
            F.col("policy"),
            F.timestamp_millis("start").alias("window_start"),
            F.timestamp_millis(self.end).alias("window_end"),
            F.timestamp_millis("found").alias("found_at"),
            F.col("score"),
            self._reason().alias("reason"),
            F.transform("hits", lambda hit: hit.dropFields("phrase")).alias("evidence"),
        ]

    def findings(self, panes: Panes) -> DataFrame:
        spans = {
            scope: windows(panes[scope], series, self.window)
            for scope, series in series_by_scope(self.policies).items()
        }
        frame = spans[self.scope].withColumns(self.hit_times)
        if borrowed := [rule for rule in self.names if self._is_borrowed(rule)]:
            frame = with_network(
                frame, self._of_network(spans[Scope.NETWORK], borrowed), self.rules
            )
        # Filtering after `inline` keeps Spark from repeating the arrays' work in the condition.
        frame = frame.withColumns(self.found).select(*KEY, "start", self.results)
        frame = frame.where("found is not null").withColumn("hits", F.array_compact("hits"))
        return frame.select(*self.columns)

    def _is_borrowed(self, rule: Rule) -> bool:
        return INDICATORS[rule.indicator].of_network and self.scope is not Scope.NETWORK

    def _reading(self, rule: Rule) -> Reading:
        return Reading(INDICATORS[rule.indicator], millis(self.rules.short_gap))

    def _hit_time(self, rule: Rule) -> Column:
        if rule.fires_early:
            return self._reading(rule).crossing(rule.limit)
        value, closed = self._reading(rule).value(), self.end + LATENESS_MS
        hits = value > rule.limit if rule.below is None else value < rule.limit
        return F.when((closed <= self.now_ms) & hits, closed)

    def _of_network(self, spans: DataFrame, borrowed: Sequence[Rule]) -> DataFrame:
        """A block's arrays are not copied to each client, so its evidence is as of its own hit."""
        spans = spans.withColumns({self.names[rule]: self._hit_time(rule) for rule in borrowed})
        values = (
            self._reading(rule).value(F.col(self.names[rule])).alias(f"{self.names[rule]}_value")
            for rule in borrowed
        )
        return spans.select(*KEY, "start", *(self.names[rule] for rule in borrowed), *values)

    def _score_at(self, policy: Policy, moment: Column) -> Column:
        weights = (
            F.when(F.col(self.names[rule]) <= moment, rule.weight).otherwise(0)
            for rule in policy.active_rules
        )
        return sum(weights, F.lit(0).cast("bigint"))

    def _found_at(self, policy: Policy) -> Column:
        moments = (F.col(self.names[rule]) for rule in policy.active_rules)
        enough = (F.when(self._score_at(policy, at) >= policy.threshold, at) for at in moments)
        found = F.least(*enough, F.lit(None).cast("bigint"))
        return F.when(F.col("site").isin(*policy.sites), found) if policy.sites else found

    def _result(self, policy: Policy, found: Column) -> Column:
        return F.struct(
            F.lit(policy.name).alias("policy"),
            found.alias("found"),
            self._score_at(policy, found).alias("score"),
            F.array(*(self._hit(rule, found) for rule in policy.active_rules)).alias("hits"),
        )

    def _hit(self, rule: Rule, found: Column) -> Column:
        name = self.names[rule]
        value = (
            F.col(f"{name}_value") if self._is_borrowed(rule) else self._reading(rule).value(found)
        )
        bound = "limit" if rule.below is None else "minimum"
        phrase = f"{INDICATORS[rule.indicator].phrase} ({bound} {rule.limit})"
        hit = F.struct(
            F.lit(rule.indicator).alias("indicator"),
            value.alias("value"),
            F.lit("above" if rule.below is None else "below").alias("comparison"),
            F.lit(rule.limit).cast("bigint").alias("limit"),
            F.lit(rule.weight).cast("bigint").alias("weight"),
            F.lit(phrase).alias("phrase"),
        )
        return F.when(F.col(name) <= found, hit)

    def _reason(self) -> Column:
        phrases = F.transform(
            "hits", lambda hit: F.replace(hit["phrase"], F.lit("%s"), hit["value"].cast("string"))
        )
        listing = F.regexp_replace(F.array_join(phrases, ", "), ", ([^,]*)$", " and $1")
        opening = f"Within {format_duration(self.window.length)}, this {self.scope.value} showed "
        return F.concat(F.lit(opening), listing, F.lit("."))
