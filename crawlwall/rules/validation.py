"""Turning plain data into a rule set, or into a list of everything that is wrong with it."""

import difflib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from crawlwall.model.base import Data
from crawlwall.model.crawlers import as_entries
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.text import counted, printable

MAX_LISTED = 50

_FETCHED = "crawler_ranges"
_SHAPES = {
    "name": "letters, digits and `_.:-`, without spaces",
    "hosts": "a host name such as www.example.org, without scheme or wildcard",
    "header": "a header's name such as X-Partner-Key",
    "secret_sha256": "64 lower-case hexadecimal digits; a file may give the plain `secret`",
    "json_path": "a path such as $.trip.legs[0].from",
    "xml_path": "a path such as /trip/from or /trip/@date",
    "parameter": "one name, without spaces, commas, `=`, `&` or `;`",
}
_SHAPES |= dict.fromkeys(("group", "value", "into", "sites", "query_fields"), _SHAPES["name"])
_SHAPES |= dict.fromkeys(("session_cookies", "user_cookies"), _SHAPES["parameter"])
_WORDINGS = {
    "missing": "is missing",
    "tuple_type": "must be a list, such as [a, b] or lines that start with `- `",
    "model_type": "must be a set of `key: value` pairs",
    "string_type": "must be text; quote it if it starts with `[` or `{` or holds `: `",
    "int_parsing": "must be a whole number in plain digits",
    "int_type": "must be a whole number in plain digits",
    "bool_parsing": "must be true or false",
    "too_short": "is empty",
}


@dataclass(frozen=True)
class Problem:
    path: tuple[str | int, ...]
    """Where in the data, such as `("policies", 0, "window")`."""
    text: str
    """The rule by its name, and the cause."""
    line: int | None = None


class InvalidRulesError(CrawlwallError):
    def __init__(self, origin: str, problems: Iterable[Problem]) -> None:
        self.problems = sorted(problems, key=lambda problem: problem.line or 0)
        lines = [
            f"{origin}{f', line {problem.line}' if problem.line else ''}: {printable(problem.text)}"
            for problem in self.problems[:MAX_LISTED]
        ]
        if len(self.problems) > MAX_LISTED:
            lines.append(f"and {len(self.problems) - MAX_LISTED:,} more")
        if len(lines) > 1:
            lines.insert(0, f"{counted(len(self.problems), 'problem')} in the rules")
        super().__init__("\n".join(lines))


def validate(data: dict[str, Any], origin: str) -> RuleSet:
    if data.get(_FETCHED):
        cause = "only the refresh fills it; give addresses that you trust an exemption"
        raise InvalidRulesError(origin, [Problem((_FETCHED,), f"{_FETCHED}: {cause}")])
    if "crawlers" in data:
        data = data | {"crawlers": as_entries(data["crawlers"])}
    try:
        return RuleSet.model_validate(data)
    except ValidationError as invalid:
        errors = invalid.errors(include_url=False)
    # A list whose only items are wrong is also reported as empty, which would mislead.
    problems = [
        Problem(error["loc"], ": ".join([*_place(data, error["loc"]), _cause(error)]))
        for error in errors
        if not (error["type"] == "too_short" and error["input"])
    ]
    raise InvalidRulesError(origin, problems)


def _place(data: Any, path: Sequence[str | int]) -> list[str]:
    """Such as `policies 'fast'`, `rules #2`, `above`."""
    words: list[str] = []
    for step in path:
        try:
            data = data[step]
        except LookupError, TypeError:
            data = None
        if isinstance(step, str):
            words.append(f"{step:.60}")
        elif isinstance(data, dict) and isinstance(data.get("name"), str):
            words[-1] += f" {data['name'][:100]!r}"
        else:
            words[-1] += f" #{step + 1}"
    return words


def _cause(error: ErrorDetails) -> str:
    kind, keys = error["type"], [step for step in error["loc"] if isinstance(step, str)]
    if kind == "extra_forbidden":
        known = _known_keys(keys[:-1])
        close = difflib.get_close_matches(keys[-1][:60].lower(), known, n=1)
        return "unknown key; " + (
            f"did you mean {close[0]}?" if close else "use " + ", ".join(known)
        )
    if kind == "string_pattern_mismatch" and keys[-1] in _SHAPES:
        return f"must be {_SHAPES[keys[-1]]}"
    if error["input"] is None:
        return "is empty"
    message = error["msg"].removeprefix("Value error, ")
    return _WORDINGS.get(kind) or message.replace("Input should", "must").replace(
        "String should", "must"
    )


def _known_keys(keys: Sequence[str]) -> list[str]:
    model: Any = RuleSet
    for key in keys:
        model = model.model_fields[key].annotation
        while not (isinstance(model, type) and issubclass(model, Data)):
            model = get_args(model)[0]
    return [key for key in model.model_fields if key != _FETCHED]
