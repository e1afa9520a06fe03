"""One erasure. Every step may be repeated, so one that was cut short is simply run again."""

from contextlib import ExitStack, closing
from typing import NamedTuple

from crawlwall.decisions import erasing
from crawlwall.decisions.store import LedgerStore
from crawlwall.lake import erasures, upkeep
from crawlwall.lake.erasures import Hold
from crawlwall.lake.lake import Lake
from crawlwall.lake.progress import Cursor
from crawlwall.lake.runs import Runs
from crawlwall.lake.tables import QUARANTINE, REQUESTS
from crawlwall.reports.daily import erasing as reports
from crawlwall.reports.daily.progress import WORK
from crawlwall.rules.store.database import Database
from crawlwall.rules.store.turns import turn
from crawlwall.settings import Settings
from crawlwall_jobs.detect import progress as detection
from crawlwall_jobs.erasure import copies, samples
from crawlwall_jobs.erasure.names import known_as
from crawlwall_jobs.erasure.person import Kind, Person
from crawlwall_jobs.erasure.tables import in_each_table


class Found(NamedTuple):
    counts: dict[str, int]
    """Rows, by their place."""
    active: int
    """Decisions that end early."""
    in_rules: bool
    """The rules name the person, and only their editor may change them."""
    erasure: int | None = None


def survey(lake: Lake, settings: Settings, person: Person) -> Found:
    """What `erase` would remove. It changes nothing."""
    with ExitStack() as held:
        return _Work(lake, settings, person, held).survey()


def erase(lake: Lake, settings: Settings, person: Person, author: str, why: str) -> Found:
    with ExitStack() as held:
        work = _Work(lake, settings, person, held)
        database = work.database
        # These jobs would store what they had read before the erasure.
        held.enter_context(turn(database, WORK))
        held.enter_context(detection.turn(database))
        hold = held.enter_context(erasures.holding(database, alone=True))
        # A killed ingest's rejects are published, or they would go with the old snapshots.
        Cursor(lake, Runs(database))
        entry = erasures.begin(
            database, work.known.digests, person.kind.value, author, person.unnamed(why)
        )
        found = work.survey()
        erasures.note(database, entry, found.counts)
        work.remove(found, hold, author, f"erasure {entry.id}")
        erasures.finish(database, entry)
        return found._replace(counts=entry.removed, erasure=entry.id)


class _Work:
    def __init__(self, lake: Lake, settings: Settings, person: Person, held: ExitStack) -> None:
        self.database = held.enter_context(closing(Database.at(settings.database_url())))
        self.known = known_as(person, settings)
        self._lake, self._settings, self._person = lake, settings, person
        self._ledger = held.enter_context(closing(LedgerStore.open(settings)))

    def survey(self) -> Found:
        person, ledger = self._person, self._ledger
        self._tables = list(in_each_table(self._lake, person.kind, self.known))
        counts = {f"lake: {each.table.name}": each.rows.count() for each in self._tables}
        requests = next((each.rows for each in self._tables if each.table == REQUESTS), None)
        self._samples = samples.theirs(
            ledger,
            requests if counts.get(f"lake: {REQUESTS.name}") else None,
            self.known.tokens if person.kind is Kind.CONTACT else [],
            of_clients=person.kind is not Kind.ADDRESS,
        )
        decided, active, spared = erasing.held_on(ledger, person.keys)
        counts |= {
            "ledger: decisions": decided,
            "ledger: spared periods": spared,
            "ledger: sample requests": sum(map(len, self._samples.values())),
            **self._mentions("", dry_run=True),
        }
        with ledger.reading() as connection:
            rules = ledger.in_force(connection).rules.model_dump_json()
        return Found(
            counts, active, person.kind is not Kind.USER and person.unnamed(rules) != rules
        )

    def remove(self, found: Found, hold: Hold, author: str, name: str) -> None:
        # First, since samples are known by the requests, and examples by the quarantine's count.
        erasing.erase_samples(self._ledger, self._samples, author)
        if found.counts.get(f"lake: {QUARANTINE.name}"):
            with self.database.connect() as connection:
                copies.drop_examples(connection)
                connection.commit()
        erasing.erase_keys(self._ledger, self._person.keys, author, name)
        for each in self._tables:
            if found.counts[f"lake: {each.table.name}"]:
                each.delete()
            # Even without rows: earlier snapshots, and files of killed jobs, may have some.
            hold.confirm()
            upkeep.purge(self._lake, each.table)
        copies.drop_idle_cache(self._lake.spark, self._settings)
        # Again, for a decision that the live job made before it saw the tombstones.
        erasing.erase_keys(self._ledger, self._person.keys, author, name)
        erasing.erase_changes(self._ledger, self._person.keys)
        self._mentions(author, dry_run=False)

    def _mentions(self, author: str, *, dry_run: bool) -> dict[str, int]:
        person, keys = self._person, self._person.keys
        with self.database.connect() as connection:
            counts = {
                "reports: seat holding": reports.erase(
                    connection, [*keys, *self.known.tokens], dry_run
                ),
                "backtests": copies.erase_backtests(connection, keys, dry_run=dry_run),
            }
            connection.commit()
        # A user's id may be any number or word of an entry.
        if person.kind is not Kind.USER:
            counts["ledger: mentions in the audit trail"] = erasing.erase_mentions(
                self._ledger, person.unnamed, author, dry_run=dry_run
            )
        return counts
