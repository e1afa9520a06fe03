"""YAML as plain lists, mappings and text, each remembering the lines it came from.

Every scalar stays text until the model gives it a type, so YAML never guesses that `no` is false,
`010` is eight or `1:30` is ninety.
"""

from collections.abc import Sequence
from typing import Any

import yaml

MAX_DEPTH = 20
MAX_ALIASED = 2_000_000
"""How many characters of a file aliases may repeat, all together."""

_BLANKS = frozenset({"", "~", "null", "Null", "NULL"})
_QUOTE = "if this is a pattern or other text, put it in single quotes"


class YamlError(ValueError):
    def __init__(self, line: int, cause: str) -> None:
        super().__init__(cause)
        self.line = line


class _Mapping(dict[str, Any]):
    lines: dict[str, int]


class _List(list[Any]):
    lines: list[int]


class Document:
    """Raises YamlError when `content` is not one YAML document."""

    def __init__(self, content: bytes) -> None:
        self.repeats: list[tuple[int, str]] = []
        """The line and cause of each key that a mapping gives twice."""
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._aliased = 0
        self._next: Any = yaml.CSafeLoader(content).get_event
        try:
            self.data = self._document()
        except yaml.reader.ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise YamlError(line, f"not text ({error.reason}); save it as UTF-8") from None
        except yaml.MarkedYAMLError as error:
            raise _explained(error, content) from None

    def line_of(self, path: Sequence[str | int]) -> int:
        """The line of the value at `path`, or else of the nearest thing that holds it."""
        value, line = self.data, 1
        for step in path:
            try:
                if isinstance(step, int) and isinstance(value, dict):
                    step = list(value)[step]  # A mapping that is short for a list.
                line, value = value.lines[step], value[step]
            except AttributeError, LookupError, TypeError:
                break
        return line

    def _document(self) -> Any:
        data = None
        while type(event := self._next()) is not yaml.StreamEndEvent:
            if isinstance(event, yaml.NodeEvent):
                value = self._value(event, 0)
                if data is not None and value is not None:
                    raise YamlError(_line(event), "a second document starts; remove the `---`")
                data = value if data is None else data
        return data

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event)
        if event.tag:
            raise YamlError(_line(event), f"`!` starts a YAML tag, which rules lack; {_QUOTE}")
        if depth > MAX_DEPTH:
            raise YamlError(_line(event), f"nested more than {MAX_DEPTH} deep")
        aliased_before = self._aliased
        value: Any
        end: Any
        if type(event) is yaml.ScalarEvent:
            value, end = None if not event.style and event.value in _BLANKS else event.value, event
        elif type(event) is yaml.SequenceStartEvent:
            value, end = self._list(depth + 1)
        else:
            value, end = self._mapping(depth + 1)
        if event.anchor:
            size = end.end_mark.index - event.start_mark.index + self._aliased - aliased_before
            self._anchors[event.anchor] = value, size
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise YamlError(_line(event), f"`*` starts an alias, but no anchor matches; {_QUOTE}")
        value, size = self._anchors[event.anchor]
        self._aliased += size
        if self._aliased > MAX_ALIASED:
            raise YamlError(_line(event), f"aliases repeat more than {MAX_ALIASED:,} characters")
        return value

    def _list(self, depth: int) -> tuple[_List, Any]:
        items = _List()
        items.lines = []
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            items.lines.append(event.start_mark.line + 1)
            items.append(self._value(event, depth))
        return items, event

    def _mapping(self, depth: int) -> tuple[_Mapping, Any]:
        mapping = _Mapping()
        mapping.lines = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key, line = self._value(event, depth), _line(event)
            if not isinstance(key, str):
                raise YamlError(line, f"a key must be a word; {_QUOTE}")
            value = self._value(self._next(), depth)
            if key in mapping:
                first = mapping.lines[key]
                self.repeats.append((line, f"`{key:.60}` is given again, after line {first}"))
            else:
                mapping[key], mapping.lines[key] = value, line
        merged = mapping.get("<<")
        parents: list[Any] = merged if isinstance(merged, list) else [merged]
        if all(isinstance(parent, _Mapping) for parent in parents) and parents:
            del mapping["<<"]
            for parent in parents:
                for key in parent.keys() - mapping.keys():
                    mapping[key], mapping.lines[key] = parent[key], parent.lines[key]
        return mapping, event


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _explained(error: yaml.MarkedYAMLError, content: bytes) -> YamlError:
    """Never quotes the line, which may hold a partner's secret."""
    marks = [mark.line for mark in (error.context_mark, error.problem_mark) if mark] or [0]
    lines = content.splitlines()
    text = lines[marks[-1]] if marks[-1] < len(lines) else b""
    if b"\t" in text[: len(text) - len(text.lstrip(b" \t\0-"))]:
        return YamlError(marks[-1] + 1, "indented with a tab; YAML needs spaces")
    if text.startswith(b"```"):
        return YamlError(marks[-1] + 1, "a Markdown fence; remove the lines with ```")
    for number in range(max(marks[0] - 1, 0), min(marks[-1] + 1, len(lines))):
        if "\xa0".encode() in lines[number]:
            return YamlError(number + 1, "holds a no-break space; type a plain one")
    if "escape" in str(error.problem):
        return YamlError(marks[-1] + 1, "a backslash inside double quotes; use single quotes")
    begun = f" {error.context} from line {marks[0] + 1}" if marks[0] != marks[-1] else ""
    hint = "check the indentation, and put patterns and text with punctuation in single quotes"
    return YamlError(marks[-1] + 1, f"not valid YAML ({error.problem}{begun}); {hint}")
