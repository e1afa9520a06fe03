"""Releasing a group whose challenge has shown it to be people."""

from typing import NamedTuple

from crawlwall.decisions import rows
from crawlwall.decisions.rows import Selection, d
from crawlwall.decisions.store import LedgerStore, moment
from crawlwall.model.decisions import Decision, on_site

FEWEST_CHALLENGED = 20


class PassRate(NamedTuple):
    """A group's clients, since its decision was made."""

    challenged: int
    passed: int
    people: int
    """They passed, and loaded assets. A script can solve a puzzle too."""

    @property
    def is_of_people(self) -> bool:
        return self.challenged >= FEWEST_CHALLENGED and 2 * self.people > self.challenged

    def __str__(self) -> str:
        return (
            f"of {self.challenged:,} clients challenged, {self.passed:,} passed, "
            f"and {self.people:,} of those loaded assets"
        )


def active_groups(ledger: LedgerStore) -> list[Decision]:
    with ledger.reading() as connection:
        return rows.on_groups(connection, Selection().at(moment()))


def release(ledger: LedgerStore, decision: Decision, rate: PassRate, author: str) -> bool:
    """Lift all decisions on the group. False if they had ended already."""
    with ledger.writing(author, str(rate)) as transaction:
        active = Selection(sites=[decision.site]).at(transaction.now)
        if lifted := transaction.lift(active & (d.key == decision.key)):
            what = f"the group {decision.key} {on_site(decision.site)} ({decision.reference})"
            transaction.audit("release", what)
    return bool(lifted)
