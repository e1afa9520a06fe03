"""All the formats, and the choice among them. A new format is a module added to `MODULES`."""

import re
from collections.abc import Iterator, Mapping

from crawlwall.logs.formats import alb, combined, course, custom, events, json_keys, json_lines, w3c
from crawlwall.logs.formats.base import Format
from crawlwall.logs.formats.prefixed import Prefixed, split_prefix
from crawlwall.model.errors import UsageError

# Among equals the first wins, so formats whose lines can hold a whole combined line come first.
MODULES = (events, course, json_lines, w3c, alb, combined, custom)
NAMES = tuple(sorted(name for module in MODULES for name in module.NAMES))

Match = tuple[Format, int]

_NO_OFFSET = r' \[(?:\d\d/\w{3}/\d{4}:|\d{4}-\d\d-\d\d[T ])\d\d:\d\d:\d\d(?:\.\d+)?\] "'


class Recogniser:
    """Takes `--format`, `--log-format` and the setting `json_fields`, and refuses wrong ones."""

    def __init__(
        self, name: str | None, log_format: str | None, json_fields: Mapping[str, str]
    ) -> None:
        if name is not None and log_format is not None:
            raise UsageError("give --format or --log-format, not both")
        if name is not None and name not in NAMES:
            raise UsageError(f"--format {name} is unknown. Choose from {', '.join(NAMES)}")
        json_keys.check_mapping(json_fields)
        self._name = name
        self._custom = None if log_format is None else custom.from_log_format(log_format)
        self._json_fields = json_fields

    def best(self, sample: list[str]) -> Match | None:
        """The layout that most of these lines fit, and how many do."""
        matches = list(self._matches(sample))
        if found := split_prefix(sample):
            prefix, bare = found
            # A `#Fields` line is looked for only at the start of a line.
            inside = [match for match in self._matches(bare) if not isinstance(match[0], w3c.W3c)]
            matches[:0] = [(Prefixed(inner, prefix), fitting) for inner, fitting in inside]
        return max(matches, key=lambda match: match[1], default=None)

    def advice(self, sample: list[str]) -> str:
        """Why no line of this sample fits."""
        if self._custom or self._name:
            option = "--log-format" if self._custom else f"--format {self._name}"
            if seen := Recogniser(None, None, self._json_fields).best(sample):
                return f"no line fits {option}. It looks like {seen[0].name}, so leave that out"
            return f"no line fits {option}. Compare it with the format that the server logs in"
        if re.match(r'\s*(?:\[\s*\{\s*"|\{\s*\n)', "\n".join(sample[:3])):
            return "it is JSON, but not one object a line. For a list of requests, use jq -c '.[]'"
        if json_lines.objects_in(sample):
            return (
                "it is JSON, but the keys of the client, the target and a time with an offset "
                "were not all found. Name them in the setting json_fields"
            )
        if any(line.startswith(w3c.DIRECTIVE) for line in sample):
            return "its lines do not fit their #Fields line, or that lacks date, time or c-ip"
        if 2 * sum(1 for line in sample if re.search(_NO_OFFSET, line)) > len(sample):
            return "its times have no offset, such as +0800. Have the server log one"
        return "its lines are in no known format. If it is an access log, use --log-format"

    def _matches(self, sample: list[str]) -> Iterator[Match]:
        found: list[Match | None]
        if self._custom:
            found = [(self._custom, self._custom.fitting(sample))]
        else:
            found = [
                json_lines.recognise(sample, self._name, self._json_fields)
                if module is json_lines
                else module.recognise(sample, self._name)
                for module in MODULES
                if self._name is None or self._name in module.NAMES
            ]
        return (match for match in found if match and match[1])


def layout_changes(first: Format, block: bytes) -> Iterator[tuple[int, Format]]:
    """Where lines in this block announce the layout of those that follow."""
    return w3c.changes(first, block) if isinstance(first, w3c.W3c) else iter(())
