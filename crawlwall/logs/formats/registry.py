"""All the formats, and the choice among them. A new format is a module added to `MODULES`."""

from collections.abc import Iterator, Mapping

from crawlwall.logs.formats import combined, course
from crawlwall.logs.formats.base import Format
from crawlwall.model.errors import UsageError

MODULES = (combined, course)
NAMES = tuple(name for module in MODULES for name in module.NAMES)


class Recogniser:
    def __init__(
        self, name: str | None, log_format: str | None, json_fields: Mapping[str, str]
    ) -> None:
        if name is not None and name not in NAMES:
            raise UsageError(f"--format {name} is unknown. Choose from {', '.join(NAMES)}")
        if log_format is not None:
            raise UsageError("--log-format is not supported yet")
        self._name = name

    def best(self, sample: list[str]) -> tuple[Format, int] | None:
        """The layout that most of these lines fit, and how many do."""
        modules = [each for each in MODULES if self._name is None or self._name in each.NAMES]
        matches = [module.recognise(sample, self._name) for module in modules]
        return max(
            (each for each in matches if each and each[1]), key=lambda each: each[1], default=None
        )

    def advice(self, sample: list[str]) -> str:
        return "its lines are in no known format. Describe them with --log-format"


def layout_changes(first: Format, block: bytes) -> Iterator[tuple[int, Format]]:
    """Where lines in this block announce the layout of those that follow."""
    yield from ()
