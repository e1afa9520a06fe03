"""From panes to findings: a policy's score reached its threshold for a key in a window."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import reduce
from typing import NamedTuple

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.crawlers.naming import label_of
from crawlwall.detection.bounds import comparison, could_fire, is_borrowed
from crawlwall.detection.measure import Panes, series_by_scope, with_network
from crawlwall.detection.panes import KEY, windows
from crawlwall.detection.readings import Reading
from crawlwall.model.durations import epoch_ms, format_duration, millis
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Policy, Rule, Scope, Window
from crawlwall.model.rule_set import RuleSet, enabled

LATENESS_MS = 30_000
"""How long a window waits for stragglers before it counts as closed."""

_FOUND = "<found>"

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
    groups: defaultdict[tuple[Scope, Window], list[Policy]] = defaultdict(list)
    for policy in enabled(rules.policies):
        groups[policy.scope, policy.windows].append(policy)
    found = [
        _Scorer(rules, policies).findings(panes, epoch_ms(now)) for policies in groups.values()
    ]
    if not found:
        return no_rows(spark, FINDING_SCHEMA)
    return reduce(DataFrame.unionByName, found).select(*_columns())


def no_rows(spark: SparkSession, schema: str) -> DataFrame:
    return spark.range(0).select(F.from_json(F.lit("{}"), schema).alias("row")).select("row.*")


def _columns() -> list[Column]:
    hits = F.array_compact("hits")
    phrases = F.expr(
        "transform(array_compact(hits), h -> replace(h.phrase, '%s', string(h.value)))"
    )
    listing = F.regexp_replace(F.array_join(phrases, ", "), ", ([^,]*)$", " and $1")
    return [
        *map(F.col, ("site", "scope", "key", "policy")),
        F.timestamp_millis("start").alias("window_start"),
        F.timestamp_millis("end").alias("window_end"),
        F.timestamp_millis("found").alias("found_at"),
        F.col("score"),
        F.concat("opening", listing, F.lit(".")).alias("reason"),
        F.transform(hits, lambda hit: hit.dropFields("phrase")).alias("evidence"),
    ]


class _Scorer:
    """The policies that share a scope and a window, scored in one pass over those windows.

    A rule's hit is a time: that of the request that crossed its limit, or the window's close.
    """

    def __init__(self, rules: RuleSet, policies: Sequence[Policy]) -> None:
        self.rules, self.policies = rules, policies
        self.scope, self.window = policies[0].scope, policies[0].windows
        self.end = f"start + {millis(self.window.length)}L"
        self.at_close: dict[str, str] = {}
        """By column: the values of whole windows."""
        self.crossings: dict[str, str] = {}
        self.borrowed: dict[str, str] = {}

    def findings(self, panes: Panes, now_ms: int) -> DataFrame:
        hits = [[self._hit(r, policy) for r in policy.active_rules] for policy in self.policies]
        spans = {
            scope: windows(panes[scope], series, [self.window])
            for scope, series in series_by_scope(self.policies).items()
        }
        closed = f"{self.end} + {LATENESS_MS}"
        close = {"close": f"if({closed} <= {now_ms}L, {closed}, null)"}
        frame = spans[self.scope].where(could_fire(self.policies))
        frame = _with(frame, close | self.at_close | self.crossings)
        if self.borrowed:
            lent = _with(spans[Scope.NETWORK], self.borrowed).select(*KEY, "start", *self.borrowed)
            frame = with_network(frame, lent, self.rules)
        found = {f"found_{n}": _found_at(p, hits[n]) for n, p in enumerate(self.policies)}
        results = (
            _result(p, hits[n], f"found_{n}", self.rules) for n, p in enumerate(self.policies)
        )
        opening = f"Within {format_duration(self.window.length)}, this {self.scope.value} showed "
        # Filtering after `inline` keeps Spark from repeating the arrays' work in the condition.
        return (
            frame.withColumns(found)
            .select(
                *KEY,
                "start",
                F.expr(self.end).alias("end"),
                F.lit(self.scope.value).alias("scope"),
                F.lit(opening).alias("opening"),
                F.inline(F.array(*results)),
            )
            .where("found is not null")
        )

    def _hit(self, rule: Rule, policy: Policy) -> "_Hit":
        """Asks for the columns that it reads."""
        lengths = millis(self.rules.short_gap), millis(self.window.length)
        reading, borrowed = (
            Reading(INDICATORS[rule.indicator], *lengths),
            is_borrowed(rule, self.scope),
        )
        if rule.fires_early and policy.fires_early:
            name, crossing = f"{rule.indicator}_passed_{rule.limit}", reading.crossing(rule.limit)
            (self.borrowed if borrowed else self.crossings)[name] = crossing
            if not borrowed:
                return _Hit(rule, name, reading.value(_FOUND))
            # A block's arrays are not copied to each client, so its evidence is as of its own hit.
            self.borrowed[f"{name}_value"] = reading.value(name)
            return _Hit(rule, name, f"{name}_value")
        name = f"{rule.indicator}_at_close"
        (self.borrowed if borrowed else self.at_close)[name] = reading.value()
        return _Hit(rule, f"if({name} {comparison(rule)} {rule.limit}, close, null)", name)


class _Hit(NamedTuple):
    """SQL for when a rule hit, and for its value at the moment of the finding."""

    rule: Rule
    time: str
    value: str


def _with(frame: DataFrame, columns: Mapping[str, str]) -> DataFrame:
    return frame.selectExpr("*", *(f"{sql} as {name}" for name, sql in columns.items()))


def _score_at(hits: Sequence[_Hit], moment: str) -> str:
    return " + ".join(f"if({hit.time} <= {moment}, {hit.rule.weight}L, 0L)" for hit in hits)


def _found_at(policy: Policy, hits: Sequence[_Hit]) -> Column:
    early = [hit.time for hit in hits if hit.rule.fires_early and policy.fires_early]
    moments = early + ["close"] * (len(early) < len(hits))
    enough = (f"if({_score_at(hits, at)} >= {policy.threshold}, {at}, null)" for at in moments)
    found = F.expr(f"least({', '.join(enough)}, bigint(null))")
    return F.when(F.col("site").isin(*policy.sites), found) if policy.sites else found


def _result(policy: Policy, hits: Sequence[_Hit], found: str, rules: RuleSet) -> Column:
    return F.struct(
        F.lit(policy.name).alias("policy"),
        F.col(found).alias("found"),
        F.expr(_score_at(hits, found)).alias("score"),
        F.array(*(_evidence(hit, found, rules) for hit in hits)).alias("hits"),
    )


def _evidence(hit: _Hit, found: str, rules: RuleSet) -> Column:
    rule, indicator = hit.rule, INDICATORS[hit.rule.indicator]
    side, bound = ("above", "limit") if rule.below is None else ("below", "minimum")
    evidence = F.expr(f"""if({hit.time} <= {found}, named_struct(
        'indicator', '{rule.indicator}', 'value', {hit.value.replace(_FOUND, found)},
        'comparison', '{side}', 'limit', {rule.limit}L, 'weight', {rule.weight}L,
        'phrase', "{indicator.phrase} ({bound} {rule.limit})"
    ), null)""")
    if not indicator.names_a_crawler:
        return evidence
    name = label_of(F.get(f"{indicator.series.name}_values", 0), rules)
    return evidence.withField("phrase", F.replace(F.lit(indicator.phrase), F.lit("%s"), name))
