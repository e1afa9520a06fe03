"""Policies: which indicators, over which window, lead to which action."""

import difflib
import math
from collections.abc import Collection
from datetime import timedelta
from enum import StrEnum, auto
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from crawlwall.model.base import Data, Entry, Name
from crawlwall.model.durations import Duration, format_duration, millis
from crawlwall.model.indicators import INDICATORS, Indicator, Kind

MAX_OVERLAP = 600
"""The most windows that one request may lie in. Work grows with it."""

Number = Annotated[int, Field(ge=0, le=10**9)]


class Scope(StrEnum):
    CLIENT = auto()
    NETWORK = auto()
    GROUP = auto()


class Action(StrEnum):
    """From mildest to strongest."""

    THROTTLE = auto()
    CHALLENGE = auto()
    BLOCK = auto()

    @property
    def strength(self) -> int:
        return list(Action).index(self)


class Window(Data):
    """`[start, start + length)` for every start that is a multiple of `slide` after the epoch."""

    length: Duration
    slide: Duration

    @property
    def pane_ms(self) -> int:
        """The longest stretch of time that no window's edge cuts."""
        return math.gcd(millis(self.length), millis(self.slide))

    @model_validator(mode="after")
    def _slides_sensibly(self) -> Self:
        length, slide = format_duration(self.length), format_duration(self.slide)
        if self.slide > self.length:
            raise ValueError(f"a slide of {slide} would leave gaps between windows of {length}")
        if self.length > MAX_OVERLAP * self.slide:
            raise ValueError(
                f"a window of {length} sliding by {slide} overlaps more than {MAX_OVERLAP} "
                "others; use a longer slide"
            )
        return self


class Rule(Data):
    """Adds `weight` to the score when the indicator is strictly `above` or `below` a number."""

    indicator: str
    above: Number | None = None
    below: Number | None = None
    weight: Number = 1
    enabled: bool = True

    @field_validator("indicator")
    @classmethod
    def _is_known(cls, name: str) -> str:
        if name not in INDICATORS:
            close = difflib.get_close_matches(name, INDICATORS, n=1)
            hint = f"did you mean {close[0]}?" if close else f"use one of {', '.join(INDICATORS)}"
            raise ValueError(f"unknown indicator {name!r}; {hint}")
        return name

    @model_validator(mode="after")
    def _compares_one_way(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise ValueError("give exactly one of `above` and `below`")
        if self.below == 0 and self.enabled:
            raise ValueError("`below: 0` can never hit, as the comparison is strict; write 1 for 0")
        return self

    def hits(self, value: Any) -> Any:
        """Of a number, or of each in an array."""
        return value > self.limit if self.below is None else value < self.limit

    @property
    def limit(self) -> int:
        return self.above or self.below or 0

    @property
    def fires_early(self) -> bool:
        """More requests cannot undo a hit, so it need not wait for the window to close."""
        indicator = INDICATORS[self.indicator]
        return indicator.rises if self.below is None else indicator.falls


class Policy(Entry):
    """Finds a key when the weights of the rules that hit in one window reach `threshold`."""

    scope: Scope = Scope.CLIENT
    window: Duration
    slide: Duration
    rules: tuple[Rule, ...] = Field(min_length=1, max_length=32)
    threshold: Annotated[Number, Field(ge=1)] = 1
    action: Action
    duration: Duration = timedelta(hours=1)
    sites: tuple[Name, ...] = ()
    """Empty means every site."""

    @property
    def windows(self) -> Window:
        return Window(length=self.window, slide=self.slide)

    @property
    def active_rules(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.enabled and rule.weight]

    @property
    def indicators(self) -> set[Indicator]:
        """Those that its active rules read."""
        return {INDICATORS[rule.indicator] for rule in self.active_rules}

    @property
    def waits(self) -> bool:
        """Some rule waits for the window's close, so part of a window can mislead it."""
        return not all(rule.fires_early for rule in self.active_rules)

    @property
    def fires_early(self) -> bool:
        """It can reach its threshold in a window that is still open."""
        return sum(r.weight for r in self.active_rules if r.fires_early) >= self.threshold

    def best_score(self, unfed: Collection[str] = ()) -> int:
        """The most that any traffic can score, when the `unfed` indicators observe nothing."""
        score = 0
        for name in {rule.indicator for rule in self.active_rules}:
            rules = [rule for rule in self.active_rules if rule.indicator == name]
            values = {0} if name in unfed else {0, *(rule.limit + 1 for rule in rules)}
            if INDICATORS[name].kind is Kind.SMALLEST_GAP:
                values = {gap for gap in values if gap < millis(self.window) and name not in unfed}
            score += max((sum(r.weight for r in rules if r.hits(v)) for v in values), default=0)
        return score

    @model_validator(mode="after")
    def _can_fire(self) -> Self:
        if not self.enabled or self.best_score() >= self.threshold:
            return self
        total = sum(rule.weight for rule in self.active_rules)
        too_long = [
            rule.limit
            for rule in self.active_rules
            if INDICATORS[rule.indicator].kind is Kind.SMALLEST_GAP
            and (rule.above or 0) + 1 >= millis(self.window)
        ]
        if total < self.threshold:
            cause = f"the weights of its enabled rules add up to {total}"
        elif too_long:
            cause = (
                f"no gap above {too_long[0]} ms fits in a window of {format_duration(self.window)}"
                f", so it scores at most {self.best_score()}"
            )
        else:
            cause = f"its rules contradict each other, so it scores at most {self.best_score()}"
        raise ValueError(f"can never fire: {cause}, and its threshold is {self.threshold}")

    @model_validator(mode="after")
    def _fits_its_scope(self) -> Self:
        for rule in self.active_rules:
            if self.scope not in (scopes := INDICATORS[rule.indicator].scopes):
                raise ValueError(
                    f"a {self.scope} has no {rule.indicator}; it needs the scope "
                    f"{' or '.join(scopes)}"
                )
        return self

    @model_validator(mode="after")
    def _spares_people(self) -> Self:
        _ = self.windows
        if self.scope is not Scope.CLIENT and self.action is Action.BLOCK:
            raise ValueError(
                f"people share {self.scope}s: challenge or throttle one, do not block it"
            )
        neighbours = [rule for rule in self.active_rules if INDICATORS[rule.indicator].of_network]
        if self.scope is Scope.CLIENT and sum(r.weight for r in neighbours) >= self.threshold:
            raise ValueError(
                "its network's volume alone would stop a client; raise the threshold or use "
                "`scope: network`"
            )
        return self
