"""The hidden folder in which a scan's stages leave their results for one another."""

import fcntl
import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from crawlwall.logs.discover import SCAN_MARKER
from crawlwall.model.addresses import Shield
from crawlwall.model.durations import format_duration, millis
from crawlwall.model.errors import UsageError
from crawlwall.model.policies import Window
from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.scan import ScanOptions
from crawlwall.model.summary import PassedOver, ServerLoad
from crawlwall.rules.files import preset_path
from crawlwall.rules.frozen import Frozen
from crawlwall.rules.sources import Stamped, resolve
from crawlwall.settings import Settings, load_settings
from crawlwall_jobs.scan import output

DEFAULT_PRESET = "web"


class Plan(BaseModel):
    """What was asked, with the rules as they were at that moment."""

    options: ScanOptions
    rules: Frozen
    stamp: str


class Profile(BaseModel):
    """What cleaning found."""

    sources: list[SourceProfile]
    passed_over: list[PassedOver]
    shielded: dict[Shield, int]
    servers: list[ServerLoad]
    sites: list[str]


class Workspace:
    def __init__(self, path: Path) -> None:
        self.path = Path(path)
        self.result = self.path / "result"
        """Becomes the output folder."""
        self.profile_file = self.path / "profile.json"
        self.quality_file = self.path / "quality.json"

    @classmethod
    def create(
        cls, options: ScanOptions, settings: Settings | None = None, rules: Stamped | None = None
    ) -> Self:
        """Beside the output folder, so that publishing it is a rename.

        `rules` are those that the options name, from a caller that has its own way to the store.
        """
        options = options.model_copy(update={"out": options.out.expanduser().resolve()})
        out = options.out
        plan = _plan(options, settings or load_settings(), rules)
        output.check_replaceable(out)
        out.parent.mkdir(parents=True, exist_ok=True)
        prefix = f".{out.name[:50]}.unfinished-"
        _remove_abandoned(out.parent, prefix)
        workspace = cls(Path(tempfile.mkdtemp(prefix=prefix, dir=out.parent)))
        (workspace.path / SCAN_MARKER).touch()
        (workspace.path / "plan.json").write_text(plan.model_dump_json(), "utf-8")
        workspace.result.mkdir()
        workspace.plan = plan
        return workspace

    @cached_property
    def plan(self) -> Plan:
        return Plan.model_validate_json((self.path / "plan.json").read_bytes())

    @cached_property
    def rules(self) -> RuleSet:
        """With the windows that the options ask for."""
        rules, options = self.plan.rules, self.plan.options
        policies = []
        for policy in rules.policies:
            window = asked_window(options, policy.windows)
            policies.append(
                policy.model_copy(update={"window": window.length, "slide": window.slide})
            )
        return rules.model_copy(update={"policies": tuple(policies)})

    @property
    def profile(self) -> Profile:
        return Profile.model_validate_json(self.profile_file.read_bytes())

    @property
    def quality(self) -> QualityResult:
        return QualityResult.model_validate_json(self.quality_file.read_bytes())

    @contextmanager
    def owned(self) -> Iterator[Self]:
        """For a scan in one process. If that is killed, the next scan removes the folder."""
        try:
            with (self.path / "claim").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                (self.path / "claim").rename(self.path / "lock")
                yield self
        finally:
            self.discard()

    def publish(self) -> None:
        output.publish(self.result, self.plan.options.out, self.path / "previous")
        self.discard()

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def asked_window(options: ScanOptions, default: Window) -> Window:
    """Without `--slide`, a window moves by a fifth of its length."""
    length = options.window or default.length
    fifth = timedelta(milliseconds=max(millis(length) // 5, 1))
    slide = options.slide or (fifth if options.window else default.slide)
    try:
        return Window(length=length, slide=slide)
    except ValidationError as error:
        raise UsageError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None


def _plan(options: ScanOptions, settings: Settings, given: Stamped | None) -> Plan:
    if options.preset and options.rules:
        raise UsageError("give --preset or --rules, not both")
    spec = options.rules or str(preset_path(options.preset or DEFAULT_PRESET))
    rules, stamp = given or resolve(spec, settings)
    windows = {asked_window(options, policy.windows) for policy in rules.policies}
    if windows and (options.window or options.slide):
        lengths = (options.window, options.slide)
        stamp += "+" + "/".join(format_duration(length) if length else "" for length in lengths)
    return Plan(options=options, rules=rules, stamp=stamp.rstrip("/"))


def _remove_abandoned(parent: Path, prefix: str) -> None:
    for lock in parent.glob(f"{glob.escape(prefix)}*/lock"):
        with suppress(OSError), lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            Workspace(lock.parent).discard()
