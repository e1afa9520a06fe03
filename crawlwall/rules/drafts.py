"""Each user's unpublished edits. They follow what others publish, and undo none of it unasked."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

from sqlalchemy import Connection, column, select, table

from crawlwall.model.rule_set import RuleSet
from crawlwall.rules.changes import changes, plain
from crawlwall.rules.files import Draft
from crawlwall.rules.frozen import freeze, thaw
from crawlwall.rules.merging import Clash, Side, merged
from crawlwall.rules.store import versions
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.editor import ConflictError, Outcome
from crawlwall.rules.store.store import RuleStore
from crawlwall.rules.store.versions import Route, Version
from crawlwall.rules.validation import InvalidRulesError, validate

_drafts = table("rule_drafts", column("author"), column("based_on"), column("content"))


@dataclass(frozen=True)
class Working:
    """The rules as one user has them. Without a draft, they are those in force."""

    current: Version
    based_on: int
    """The current version, unless the draft cannot be joined with it."""
    base: RuleSet
    rules: RuleSet
    saved: str = ""
    """The digest of the draft as it is stored, if there is one."""
    clashes: list[Clash] = field(default_factory=list)
    misfit: str | None = None
    """Why both people's edits together are no valid rules."""

    @cached_property
    def changes(self) -> list[str]:
        return [] if self.rules is self.base else changes(plain(self.base), plain(self.rules))

    @property
    def is_behind(self) -> bool:
        return self.based_on != self.current.number

    @property
    def mark(self) -> str:
        """A form sends it back, to act only on what its user saw."""
        return f"{self.current.stamp} {self.saved}"

    def require(self, mark: str) -> None:
        if mark != self.mark:
            raise ConflictError(
                "The rules or your draft changed after you loaded the page, so nothing was done. "
                "This is how they are now."
            )


class Drafts:
    def __init__(self, database: Database, store: RuleStore, author: str) -> None:
        self._database, self._store, self._author = database, store, author

    def working(self) -> Working:
        with self._database.connect() as connection:
            return _working(connection, self._author)

    def others(self) -> list[str]:
        """Who else has a draft."""
        with self._database.connect() as connection:
            query = select(_drafts.c.author).where(_drafts.c.author != self._author)
            names = connection.scalars(query).all()
            return [name for name in names if _working(connection, name).saved]

    @contextmanager
    def editing(self) -> Iterator[Edit]:
        with self._database.exclusively(subject="drafts") as connection:
            yield Edit(connection, self._author, _working(connection, self._author))
            connection.commit()

    def settle(self, mark: str, chosen: Mapping[str, Side]) -> None:
        """Bring the draft up to the current version, with a side for each clash."""
        with self.editing() as edit:
            own = edit.working
            own.require(mark)
            live = self._store.rules(own.current)
            result, left = merged(plain(own.base), plain(own.rules), plain(live), chosen)
            if left:
                raise ConflictError(f"Choose a side for {left[0].what}.")
            edit.save(validate(result, "With those choices"), own.current.number)

    def publish(self, mark: str, note: str, *, discard_edits: bool = False) -> Outcome:
        with self.editing() as edit, self._store.editing() as editor:
            own = edit.working
            own.require(mark)
            if own.is_behind:
                raise ConflictError(f"Your draft does not fit {own.current.stamp} yet.")
            draft = Draft(own.rules, own.based_on)
            outcome = editor.take(
                draft, self._author, note, discard_edits=discard_edits, route=Route.CONSOLE
            )
            edit.discard()
        return outcome


def _working(connection: Connection, author: str) -> Working:
    """A draft whose every edit someone else has published is deleted."""
    current = versions.current(connection)
    live = versions.load(connection, current).written
    theirs = _drafts.c.author == author
    if row := connection.execute(select(_drafts).where(theirs)).first():
        mine = unpacked(row.content)
        if row.based_on == current.number:
            return Working(current, current.number, live, mine, mine.digest)
        base = versions.load(connection, versions.find(connection, row.based_on)).written
        own = Working(current, row.based_on, base, mine, mine.digest)
        # An edit that was published meanwhile has left the draft, and a rollback undoes it.
        for number in versions.rolled_back(connection, row.based_on):
            undone = versions.find(connection, number)
            own = _joined(own, undone, versions.load(connection, undone).written)
        own = _joined(own, current, live)
        if plain(own.rules) != plain(own.base):
            return own
        # Its author may be saving another just now.
        as_read = (_drafts.c.based_on == row.based_on, _drafts.c.content == row.content)
        connection.execute(_drafts.delete().where(theirs, *as_read))
        connection.commit()
    return Working(current, current.number, live, live)


def _joined(own: Working, version: Version, rules: RuleSet) -> Working:
    """Based on that version, or else as it was, with the reason."""
    result, clashes = merged(plain(own.base), plain(own.rules), plain(rules))
    if clashes:
        return replace(own, clashes=clashes, misfit=None)
    try:
        joined = validate(result, f"Together with {version.stamp}")
    except InvalidRulesError as invalid:
        return replace(own, clashes=[], misfit=str(invalid))
    return Working(own.current, version.number, rules, joined, own.saved)


class Edit:
    def __init__(self, connection: Connection, author: str, working: Working) -> None:
        self._connection, self._author, self.working = connection, author, working

    def save(self, rules: RuleSet, based_on: int) -> None:
        base = versions.load(self._connection, versions.find(self._connection, based_on))
        self.discard()
        if plain(rules) != plain(base):
            row = {"author": self._author, "based_on": based_on, "content": packed(rules)}
            self._connection.execute(_drafts.insert(), row)

    def discard(self) -> None:
        self._connection.execute(_drafts.delete().where(_drafts.c.author == self._author))


def packed(rules: RuleSet) -> bytes:
    return zlib.compress(freeze(rules.written).encode(), level=3)


def unpacked(content: bytes) -> RuleSet:
    return thaw(zlib.decompress(content))
