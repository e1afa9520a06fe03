"""The enforced decisions as plain lists, for servers without Lua."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from sqlalchemy import select

from crawlwall.decisions import rows
from crawlwall.decisions.rows import Selection, d
from crawlwall.decisions.sites import only, site_named
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.model.decisions import EVERY_SITE, State
from crawlwall.model.errors import UsageError
from crawlwall.model.policies import Action, Scope
from crawlwall.model.rule_set import enabled
from crawlwall.model.spans import Span, Spans, cidrs, span_of


def enforced_ranges(
    ledger: LedgerStore, site: str | None = None, actions: Sequence[Action] = ()
) -> dict[Action, Spans]:
    """Each address under its strongest action, and none that is shielded or exempt."""
    now = moment()
    with ledger.reading() as connection:
        in_force = ledger.in_force(connection)
        name = site_named(connection, in_force.rules, site)
        selection = Selection([State.ENFORCED], [] if site is None else [name, EVERY_SITE])
        decided: defaultdict[str, list[Span]] = defaultdict(list)
        sites = set()
        for its_site, key, action in connection.execute(
            select(d.site, d.key, d.action).where(selection.at(now), d.scope != Scope.GROUP.value)
        ):
            sites.add(its_site)
            decided[action].append(span_of(key))
    sites.discard(EVERY_SITE)
    if len(sites) > 1:
        raise UsageError(f"decisions differ by site, so name one: {', '.join(sorted(sites)[:20])}")
    # A list for no site in particular leaves out whatever any site allows.
    exempting = {each for entry in enabled(in_force.rules.exemptions) for each in entry.sites}
    allowing = {name, *exempting} if site is None else {name}
    taken = Spans(chain(*(in_force.protection.spans(each, now) for each in allowing)))
    ranges = {}
    for action in reversed(Action):
        ranges[action] = Spans(taken.cut_from(decided[action]))
        taken = Spans(chain(taken, ranges[action]))
    return {action: spans for action, spans in ranges.items() if action in (actions or Action)}


def groups_left_out(ledger: LedgerStore, site: str | None = None) -> int:
    """A group has no addresses to list."""
    enforced = Selection([State.ENFORCED], only(ledger, site)).at(moment())
    with ledger.reading() as connection:
        return len(rows.on_groups(connection, enforced))


def as_geo(ranges: dict[Action, Spans]) -> Iterator[str]:
    """To be included in a `geo` block."""
    return (f"{cidr} {action};\n" for action, spans in ranges.items() for cidr in cidrs(spans))


def as_cidr(ranges: dict[Action, Spans]) -> Iterator[str]:
    return (f"{cidr}\n" for cidr in cidrs(Spans(chain(*ranges.values()))))


def write_atomically(path: Path, lines: Iterable[str]) -> None:
    """A reader sees the old list or the new one. A link is followed, and permissions are kept."""
    path = path.resolve()
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise UsageError(f"{path} is not a file in a folder that exists")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".crawlwall-") as folder:
        draft = Path(folder, "list")
        with draft.open("w") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
