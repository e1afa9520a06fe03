"""Rules that were validated once, as JSON that spells out every value.

Thawing checks nothing again. So it is fast, and a later Crawlwall with other defaults or stricter
checks reads the same rules. A field added later takes its default, which must change nothing.
"""

import json
from datetime import datetime, timedelta
from enum import Enum
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import WrapValidator

from crawlwall.model.base import Data
from crawlwall.model.durations import read_duration
from crawlwall.model.rule_set import RuleSet


def freeze(rules: RuleSet) -> str:
    return rules.model_dump_json()


def thaw(frozen: str | bytes) -> RuleSet:
    """Raises ValueError or LookupError for text that this Crawlwall cannot have frozen."""
    rules: RuleSet = _typed(RuleSet, json.loads(frozen))
    return rules


Frozen = Annotated[RuleSet, WrapValidator(lambda value, _: _thawed(value))]
"""For a model's field that carries accepted rules from one process to the next."""


def _thawed(value: Any) -> Any:
    return value if isinstance(value, RuleSet) else _typed(RuleSet, value)


def _typed(annotation: Any, value: Any) -> Any:
    kind = _bare(annotation)
    if isinstance(value, list):
        item = _bare(get_args(kind)[0])
        return tuple(value if item is str else (_typed(item, each) for each in value))
    if value is None or not isinstance(kind, type):
        return value
    if issubclass(kind, Data):
        fields = kind.model_fields
        return kind.model_construct(
            **{name: _typed(fields[name].annotation, each) for name, each in value.items()}
        )
    if kind is timedelta:
        return read_duration(value)
    if kind is datetime:
        return datetime.fromisoformat(value)
    return kind(value) if issubclass(kind, Enum) else value


def _bare(annotation: Any) -> Any:
    """Without constraints and `| None`."""
    while get_origin(annotation) in (Annotated, Union, UnionType):
        annotation = get_args(annotation)[0]
    return annotation
