"""The ways to make a version. Each is one transaction, and loses nobody's work."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from crawlwall.model.crawlers import RangeList
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.rule_set import Exemption, RuleSet
from crawlwall.model.text import printable
from crawlwall.rules.changes import Plain, changes, listed, plain, range_changes
from crawlwall.rules.files import Draft, load_preset
from crawlwall.rules.store import rows, versions
from crawlwall.rules.store.tables import modes
from crawlwall.rules.store.versions import Route, Version
from crawlwall.rules.validation import InvalidRulesError, validate

SEED = "web"

_TABLES = "the rule tables"
_MAX_AUTHOR, _MAX_NOTE = 100, 1000


class ConflictError(CrawlwallError):
    """Going on would undo someone's work."""


@dataclass(frozen=True)
class Outcome:
    version: Version
    """The one in force."""
    changes: list[str]
    """Empty when the rules were the same, so that no version was made."""
    new_policies: Sequence[str] = ()
    undone: Sequence[str] = ()
    """The stamps of the versions that a rollback went back over."""


class Editor:
    """Needs a connection from `Database.exclusively`."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def seed(self) -> None:
        """Make a first version if there is none: of the tables, or of `web` if they are empty."""
        if not versions.newest(self._connection, 1):
            present = rows.read(self._connection, lock=True)
            if any(value for key, value in present.items() if key != "format"):
                rules, route, note = validate(present, _TABLES), Route.TABLES, ""
            else:
                rules, route, note = load_preset(SEED), Route.SEED, f"The {SEED} preset"
                rows.write(self._connection, plain(rules), present)
            versions.add(self._connection, rules, "crawlwall", route, note)
        self._connection.commit()

    def publish(self, author: str, note: str = "") -> Outcome:
        """Make a version of what the tables hold. A refusal is recorded as well as raised."""
        live = self._live()
        present = rows.read(self._connection)
        try:
            rules = live if present == plain(live) else validate(present, _TABLES)
        except InvalidRulesError as invalid:
            versions.set_failure(self._connection, str(invalid))
            self._connection.commit()
            raise
        return self._commit(live, rules, author, Route.TABLES, note)

    def take(
        self,
        draft: Draft,
        author: str,
        note: str = "",
        *,
        force: bool = False,
        discard_edits: bool = False,
        route: Route = Route.IMPORT,
    ) -> Outcome:
        """Import. `force` replaces versions that the draft's editor has not seen."""
        live = self._live()
        if not force and draft.rules.written != live:
            self._check_base(draft, live, author)
        self._replace_tables(live, draft.rules, discard_edits)
        return self._commit(live, draft.rules, author, route, note)

    def roll_back(
        self,
        number: int | None,
        author: str,
        note: str = "",
        *,
        discard_edits: bool = False,
        keep: Sequence[Exemption] = (),
    ) -> Outcome:
        """Publish an earlier version's rules again; by default those before the last edit.

        The exemptions in `keep` are added to them.
        """
        if number is None:
            number = versions.last_edit(self._connection) - 1
            if not number:
                raise CrawlwallError("v1 is the only version, so there is nothing to go back to")
        target = versions.find(self._connection, number)
        live, rules = self._live(), _with_exemptions(versions.load(self._connection, target), keep)
        self._replace_tables(live, rules, discard_edits)
        note = f"Back to {target.stamp}. {note}" if note else f"Back to {target.stamp}"
        outcome = self._commit(live, rules, author, Route.ROLLBACK, note)
        undone = range(number + 1, outcome.version.number) if outcome.changes else ()
        return replace(outcome, undone=[f"v{each}" for each in undone])

    def exempt(
        self, added: Sequence[Exemption], removed: Collection[str], author: str, note: str
    ) -> Outcome:
        """Add, replace and remove exemptions by name. Unpublished edits stay as they are."""
        names = {*removed, *(entry.name for entry in added)}
        live, present = self._live(), rows.read(self._connection, lock=True)
        stored = [entry for entry in present["exemptions"] if entry["name"] not in names]
        stored += [entry.model_dump(mode="json") for entry in added]
        rows.write(self._connection, present | {"exemptions": stored}, present)
        return self._commit(live, _with_exemptions(live, added, removed), author, Route.ALLOW, note)

    def take_ranges(self, fetched: Sequence[RangeList], author: str) -> Outcome:
        """Replace these search engines' lists. The tables and their edits stay as they are."""
        before = self._in_force()
        lists = {each.name: each for each in (*before.crawler_ranges, *fetched)}
        rules = before.model_copy(update={"crawler_ranges": tuple(lists.values())})
        if changed := range_changes(before, rules):
            versions.add(self._connection, rules, signed(author, "")[0], Route.RANGES, "")
        outcome = Outcome(versions.current(self._connection), changed)
        self._connection.commit()
        return outcome

    def _in_force(self) -> RuleSet:
        return versions.load(self._connection, versions.current(self._connection))

    def _live(self) -> RuleSet:
        return self._in_force().written

    def _check_base(self, draft: Draft, live: RuleSet, author: str) -> None:
        now = versions.current(self._connection)
        if draft.based_on == now.number:
            return
        if draft.based_on is None:
            own = (Route.IMPORT, printable(author.strip()))
            history = versions.newest(self._connection, now.number)
            unattended = (Route.SEED, Route.RANGES)
            if all(v.route in unattended or (v.route, v.author) == own for v in history):
                return
            lines = [
                "the file does not say which version it is based on, and would replace",
                f"  {now}",
                "with these changes:",
                *listed(changes(plain(live), plain(draft.rules))),
            ]
        elif draft.based_on > now.number or not draft.based_on:
            lines = [f"the file is based on v{draft.based_on}, which this store does not have"]
        else:
            base = versions.load(self._connection, versions.find(self._connection, draft.based_on))
            if base.written == live:
                return
            since = versions.newest(self._connection, now.number - draft.based_on)
            lines = [
                f"the file is based on v{draft.based_on}, and these were published since:",
                *listed([str(version) for version in since]),
                "They changed:",
                *listed(changes(plain(base), plain(live))),
            ]
        advice = (
            f"Once the file has all it should keep of {now.stamp}, set `based_on: {now.stamp}` "
            "in it. To replace the rules regardless, add --force."
        )
        raise ConflictError("\n".join([*lines, advice]))

    def _replace_tables(self, live: RuleSet, rules: RuleSet, discard_edits: bool) -> None:
        present = rows.read(self._connection, lock=True)
        edits = [] if discard_edits else unpublished(present, live)
        if edits and unpublished(present, rules):
            advice = "Keep them with `crawlwall rules publish`, or add --discard-edits."
            lines = ["the tables hold edits that are not published:", *listed(edits), advice]
            raise ConflictError("\n".join(lines))
        rows.write(self._connection, plain(rules), present)

    def _commit(
        self, live: RuleSet, rules: RuleSet, author: str, route: Route, note: str
    ) -> Outcome:
        author, note = signed(author, note)
        kept = {p.name for p in live.policies} & {p.name for p in rules.policies}
        if changed := changes(plain(live), plain(rules)):
            # No import or rollback brings older ranges back.
            rules = rules.model_copy(update={"crawler_ranges": self._in_force().crawler_ranges})
            versions.add(self._connection, rules, author, route, note)
            # A policy that is new, even under a name that once enforced, starts by observing.
            self._connection.execute(modes.delete().where(modes.c.policy.not_in(kept)))
        if route is not Route.ALLOW:
            versions.set_failure(self._connection, None)
        new = [policy.name for policy in rules.policies if policy.name not in kept]
        outcome = Outcome(versions.current(self._connection), changed, new)
        self._connection.commit()
        return outcome


def _with_exemptions(
    rules: RuleSet, added: Sequence[Exemption], removed: Collection[str] = ()
) -> RuleSet:
    names = {*removed, *(entry.name for entry in added)}
    kept = (entry for entry in rules.exemptions if entry.name not in names)
    return rules.model_copy(update={"exemptions": (*kept, *added)})


def signed(author: str, note: str) -> tuple[str, str]:
    """Who made a change and why, as they are stored."""
    author, note = printable(author.strip()), printable(note.strip())
    if not 0 < len(author) <= _MAX_AUTHOR or len(note) > _MAX_NOTE:
        raise UsageError(
            f"an author has 1 to {_MAX_AUTHOR} characters, and a note at most {_MAX_NOTE:,}"
        )
    return author, note


def unpublished(present: Plain, rules: RuleSet) -> list[str]:
    """How the tables differ from `rules` in meaning: `60s` for `1m` is no edit."""
    published = plain(rules)
    if present == published:
        return []
    try:
        return changes(published, plain(validate(present, _TABLES)))
    except InvalidRulesError:
        return changes(published, present)
