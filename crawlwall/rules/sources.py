"""Finding the rules that a user names."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from crawlwall.model.errors import UsageError
from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.files import load_file, load_preset, preset_names, version_number
from crawlwall.settings import Settings

if TYPE_CHECKING:
    from crawlwall.rules.store.store import RuleStore


class Stamped(NamedTuple):
    rules: RuleSet
    stamp: str
    """What outputs call the rules: `v12` from the store, and otherwise `NAME@digest`."""


def stamped(rules: RuleSet) -> Stamped:
    return Stamped(rules, f"{rules.name}@{rules.digest}")


def is_stored(spec: str) -> bool:
    return spec == "current" or version_number(spec) is not None


def from_store(store: RuleStore, spec: str) -> Stamped:
    version = store.version(version_number(spec))
    return Stamped(store.rules(version), version.stamp)


def resolve(spec: str, settings: Settings) -> Stamped:
    """`current`, a version, a preset or a file, in that order. A file named `web` is `./web`."""
    if is_stored(spec):
        from crawlwall.rules.store.store import open_store

        with open_store(settings) as store:
            return from_store(store, spec)
    if spec in preset_names():
        return stamped(load_preset(spec))
    if not spec or not Path(spec).exists():
        raise UsageError(
            f"{spec}: no such file; give a rule file, a preset ({', '.join(preset_names())}), "
            "`current` or a version such as v12"
        )
    return stamped(load_file(spec))
