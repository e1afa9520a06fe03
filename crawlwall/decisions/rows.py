"""Between decisions and the ledger's rows."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from sqlalchemy import Column, ColumnElement, Connection, Select, and_, func, or_, select

from crawlwall.decisions.tables import decisions, evidence
from crawlwall.model.decisions import Decision, Grounds, State
from crawlwall.model.durations import format_instant
from crawlwall.model.policies import Scope

UNLIFTED = tuple(state for state in State if state is not State.LIFTED)
GROUP_PREFIX = "group"
"""In place of a network's prefix, so that its index finds the few groups among a million rows."""

# No letters that can be misread as digits, since people copy a reference by hand.
_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_REFERENCE = re.compile(r"(?i)([0-9A-Z]{4})-([0-9A-Z]{4})-([0-9A-Z]{4})", re.ASCII)
_IN_ROW = [column for column in decisions.c if column.key in Decision.model_fields]
_IN_DETAIL = set(Grounds.model_fields)

Condition = ColumnElement[bool]
d = decisions.c


@dataclass(frozen=True)
class Selection:
    """Active decisions. Whatever is left out narrows nothing."""

    states: Sequence[State] = UNLIFTED
    sites: Sequence[str] = ()
    policies: Sequence[str] = ()
    rule_sets: Sequence[str] = ()
    since: datetime | None = None
    before: datetime | None = None
    manual: bool = True
    """Whether manual decisions are among them."""

    def at(self, now: datetime) -> Condition:
        lists = ((d.site, self.sites), (d.policy, self.policies), (d.rule_set, self.rule_sets))
        return and_(
            d.state.in_([state.value for state in self.states]),
            d.until > now,
            *(column.in_(values) for column, values in lists if values),
            *([d.decided_at >= self.since] if self.since else []),
            *([d.decided_at < self.before] if self.before else []),
            *([] if self.manual else [d.origin != "manual"]),
        )

    def __str__(self) -> str:
        lists = {"on": self.sites, "of policy": self.policies, "under rules": self.rule_sets}
        times = {"since": self.since, "before": self.before}
        parts = [f"{word} {', '.join(values)}" for word, values in lists.items() if values]
        parts += [f"made {word} {format_instant(at)}" for word, at in times.items() if at]
        return " ".join(parts) or "on every site"


def new_reference() -> str:
    bits = secrets.randbits(60)
    text = "".join(_LETTERS[bits >> shift & 31] for shift in range(0, 60, 5))
    return f"{text[:4]}-{text[4:8]}-{text[8:]}"


def as_reference(text: str) -> str | None:
    if not _REFERENCE.fullmatch(text.strip()):
        return None
    return text.strip().upper().translate(str.maketrans("OIL", "011"))


def chunks[T](items: Iterable[T], size: int = 2000) -> Iterator[list[T]]:
    rest = iter(items)
    while chunk := list(islice(rest, size)):
        yield chunk


def insert(connection: Connection, made: Sequence[Decision]) -> None:
    """Needs the ledger's lock, under which the next ids are known."""
    last = connection.scalar(select(func.max(d.id))) or 0
    for chunk in chunks(enumerate(made, last + 1)):
        connection.execute(decisions.insert(), [_row(*pair) for pair in chunk])
        details = [
            {"id": number, "detail": each.model_dump_json(include=_IN_DETAIL, exclude_none=True)}
            for number, each in chunk
        ]
        connection.execute(evidence.insert(), details)


def _row(number: int, decision: Decision) -> dict[str, Any]:
    row = {column.key: getattr(decision, column.key) for column in _IN_ROW}
    words = {name: row[name].value for name in ("scope", "action", "state")}
    prefix = f"{6 if ':' in decision.key else 4}/{decision.key.partition('/')[2]}"
    by_scope = {Scope.NETWORK: prefix, Scope.GROUP: GROUP_PREFIX}
    return row | words | {"id": number, "prefix": by_scope.get(decision.scope)}


def load(connection: Connection, ids: Sequence[int]) -> list[Decision]:
    """In the order of `ids`."""
    query = select(d.id, evidence.c.detail, *_IN_ROW).join(evidence, evidence.c.id == d.id)
    names = [column.key for column in _IN_ROW]
    found = {
        number: Decision(
            **dict(Grounds.model_validate_json(detail)), **dict(zip(names, cells, strict=True))
        )
        for number, detail, *cells in connection.execute(query.where(d.id.in_(ids)))
    }
    return [found[number] for number in ids]


def newest(
    connection: Connection, where: Condition, limit: int | None, index: str
) -> list[Decision]:
    query = select(d.id).where(where).order_by(d.decided_at.desc(), d.id.desc()).limit(limit)
    return load(connection, connection.scalars(using(query, index)).all())


def on_groups(connection: Connection, where: Condition) -> list[Decision]:
    return newest(connection, where & (d.prefix == GROUP_PREFIX), None, "by_prefix")


def counts(connection: Connection, selection: Selection, now: datetime) -> dict[State, int]:
    """A query for each state, which is quicker than grouping."""
    query = using(select(func.count()).select_from(decisions), "by_state")
    return {
        state: connection.scalar(query.where(replace(selection, states=[state]).at(now))) or 0
        for state in selection.states
    }


def after(column: Column[Any], value: Any, number: int) -> Condition:
    """Beyond a place in the order of `column` and id, in a form that MariaDB seeks to."""
    return or_(column > value, and_(column == value, column.table.c.id > number))


def using[Query: Select[*tuple[Any, ...]]](query: Query, index: str) -> Query:
    return query.with_hint(decisions, f"FORCE INDEX ({index})")


def prefixes(connection: Connection, since: datetime | None = None) -> set[tuple[int, int]]:
    """The IP versions and lengths of the networks that have a decision ending after `since`."""
    ends = connection.execute(select(d.prefix, func.max(d.until)).group_by(d.prefix))
    return {
        (int(prefix[0]), int(prefix[2:]))
        for prefix, until in ends
        if prefix not in (None, GROUP_PREFIX) and (since is None or until > since)
    }
