"""Rule sets in YAML files, including the presets that ship with Crawlwall."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.validation import InvalidRulesError, Problem, validate
from crawlwall.rules.yaml_reader import Document, YamlError
from crawlwall.rules.yaml_writer import to_yaml

__all__ = [
    "Draft",
    "load_file",
    "load_preset",
    "parse_draft",
    "preset_names",
    "preset_path",
    "read_draft",
    "to_yaml",
    "version_number",
]

MAX_BYTES = 32 * 2**20
PRESETS = Path(__file__).parent / "presets"


@dataclass(frozen=True)
class Draft:
    """Rules as an editor holds them."""

    rules: RuleSet
    based_on: int | None = None
    """The stored version that the editor started from."""

    def to_yaml(self) -> str:
        if self.based_on is None:
            return to_yaml(self.rules)
        return (
            "# `crawlwall rules import` checks `based_on`, so that no newer change is lost.\n"
            f"based_on: v{self.based_on}\n{to_yaml(self.rules)}"
        )


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def preset_path(name: str) -> Path:
    if name not in preset_names():
        raise UsageError(f"no preset is named {name!r}; use {' or '.join(preset_names())}")
    return PRESETS / f"{name}.yaml"


def load_preset(name: str) -> RuleSet:
    return load_file(preset_path(name))


def load_file(path: Path | str) -> RuleSet:
    return read_draft(path).rules


def read_draft(path: Path | str) -> Draft:
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CrawlwallError(f"{path}: cannot read the rules: {error.strerror}") from None
    return parse_draft(content, str(path))


def parse_draft(content: bytes, origin: str) -> Draft:
    if len(content) > MAX_BYTES:
        raise CrawlwallError(f"{origin}: a rule file is at most {MAX_BYTES >> 20} MiB")
    try:
        document = Document(content)
    except YamlError as error:
        raise InvalidRulesError(origin, [Problem((), str(error), error.line)]) from None
    data = document.data
    if not isinstance(data, dict) or not data.keys() - {"based_on"}:
        cause = "holds no rules" if not data or isinstance(data, dict) else "is not a rule set"
        raise CrawlwallError(
            f"{origin} {cause}; `crawlwall rules export --preset web` prints one to start from"
        )
    problems = [Problem((), cause, line) for line, cause in document.repeats]
    base_line, base = document.line_of(["based_on"]), data.pop("based_on", None)
    based_on = version_number(str(base))
    if base is not None and based_on is None:
        cause = "based_on: must be a version such as v12"
        problems.append(Problem(("based_on",), cause, base_line))
    try:
        rules = validate(data, origin)
    except InvalidRulesError as invalid:
        problems += [replace(p, line=document.line_of(p.path)) for p in invalid.problems]
    if problems:
        raise InvalidRulesError(origin, problems)
    return Draft(rules, based_on)


def version_number(text: str) -> int | None:
    """12 for `12` or `v12`."""
    found = re.fullmatch(r"[vV]?([0-9]{1,9})", text.strip())
    return int(found[1]) if found else None
