"""The ledger as the live and scheduled jobs use it. It needs no Spark."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime, timedelta

from sqlalchemy import Connection, select

from crawlwall.decisions import breaker, groups, rows, sparing
from crawlwall.decisions.choice import (
    LONGEST_LIVE_WINDOW_MS,
    QUIET_MS,
    Claim,
    Sentence,
    Terms,
    fold,
    latest,
)
from crawlwall.decisions.modes import Modes
from crawlwall.decisions.rows import d
from crawlwall.decisions.sites import is_site
from crawlwall.decisions.standing import standing
from crawlwall.decisions.store import InForce, LedgerStore, Transaction, moment
from crawlwall.model.decisions import EVERY_SITE, Automatic, Decision, Key, Mode, State
from crawlwall.model.durations import epoch_ms, from_epoch_ms, millis
from crawlwall.model.findings import Finding
from crawlwall.model.policies import Policy, Scope
from crawlwall.model.rule_set import enabled
from crawlwall.model.spans import is_address
from crawlwall.model.text import counted
from crawlwall.rules.files import version_number
from crawlwall.rules.sources import Stamped

CLOCK_SKEW = timedelta(minutes=1)
FRESH_LIVE = timedelta(minutes=5)
"""Long enough for the live job to restart and catch up."""
FRESH_SCHEDULED = timedelta(minutes=30)
"""Or a quarter of the window, if that is longer: several runs may fail."""

_STATES = list(State)
_RANKS = {state.value: rank for rank, state in enumerate(State)}


class Ledger(LedgerStore):
    """Each method raises OutageError when MySQL is down, and has then changed nothing."""

    def record(
        self,
        findings: Sequence[Finding],
        rules: Stamped,
        *,
        origin: Automatic,
        clients: Mapping[str, int],
        now: datetime | None = None,
    ) -> list[Decision]:
        """The new decisions, in whatever state. Offering a finding again changes nothing.

        `clients` is how many each site had lately. It also makes a site known to `crawlwall mode`.
        """
        with self.writing(origin, now=now) as transaction:
            in_force = self.in_force(transaction.connection)
            policies = _still_in_force(rules, in_force)
            offered: defaultdict[Key, list[Finding]] = defaultdict(list)
            for finding in findings:
                if finding.policy in policies and _counts(finding, in_force, transaction.now):
                    offered[finding.site, finding.scope, finding.key].append(finding)
            batch = _Batch(transaction, offered, policies)
            stopping: Counter[str] = Counter()
            for finding, sentence in (chosen := batch.chosen()):
                if _STATES[sentence.rank] is State.ENFORCED:
                    stopping[finding.site] += breaker.clients_of(finding)
            seen = {site: count for site, count in clients.items() if is_site(site)}
            if excess := breaker.count_in(transaction, origin, seen, stopping, self.settings):
                batch.states.tripped |= excess.keys()
                chosen = batch.chosen()
            made = [batch.decision(*pair, origin, rules.stamp) for pair in chosen]
            rows.insert(transaction.connection, made)
            spared = sparing.write(transaction, _sightings(offered))
            if excess:
                transaction.audit("trip", f"would have stopped {'; '.join(excess.values())}")
            elif made:
                what = f"{counted(len(made), 'decision')} under {rules.stamp}"
                transaction.audit("decide", what, routine=True)
            elif spared:
                transaction.audit("spare", counted(spared, "client"), routine=True)
        return made

    def spent(self, keys: Collection[Key], rules: Stamped) -> dict[Key, datetime]:
        """For keys that have one: windows that start before this time lead to no decision."""
        now, policies = moment(), enabled(rules.rules.policies)
        longest = max((policy.window for policy in policies), default=timedelta(0))
        with self.reading() as connection:
            past = _Past(connection, keys, now - longest - fresh_for(longest))
            states = _States(connection, now)
        ends = {}
        for key, sentences in past.sentences.items():
            site, scope, _ = key
            judging = (p for p in policies if p.scope == scope and site in (p.sites or [site]))
            rank = max((states.rank(site, policy.name) for policy in judging), default=0)
            if last := latest(sentences, rank):
                ends[key] = from_epoch_ms(last.until)
        return ends

    def changed_since(self, mark: int = 0) -> Iterator[Decision]:
        """Each decision made or changed after `mark`, as it is now, from one snapshot.

        Once all are read, the highest `change` among them is the next mark.
        """
        unseen = d.change > mark
        with self.reading() as connection:
            while page := connection.execute(
                select(d.change, d.id).where(unseen).order_by(d.change, d.id).limit(2000)
            ).all():
                yield from rows.load(connection, [number for _, number in page])
                unseen = rows.after(d.change, *page[-1])


class _States:
    """The state that a new decision gets."""

    def __init__(self, connection: Connection, now: datetime) -> None:
        self._modes = Modes(connection)
        self.tripped = {trip.site for trip in breaker.tripped(connection, now)}

    def rank(self, site: str, policy: str) -> int:
        if self._modes.of(site, policy) is Mode.OBSERVE:
            return _RANKS[State.OBSERVED]
        return _RANKS[State.HELD if site in self.tripped else State.ENFORCED]


class _Past:
    """The decisions on some keys that ended after a time. One for every site is each site's."""

    def __init__(self, connection: Connection, keys: Collection[Key], since: datetime) -> None:
        self.sentences: defaultdict[Key, list[Sentence]] = defaultdict(list)
        self.answered: set[tuple[Key, str, datetime]] = set()
        asked: defaultdict[str, list[Key]] = defaultdict(list)
        for key in keys:
            asked[key[2]].append(key)
        columns = (d.site, d.scope, d.state, d.until, d.repeats, d.policy, d.window_start)
        query = rows.using(select(d.key.label("key"), *columns), "by_key")
        query = query.where(d.until > since - groups.REST)
        for texts in rows.chunks(asked):
            for row in connection.execute(query.where(d.key.in_(texts))):
                strikes = row.repeats + 1 if row.policy and row.state != State.LIFTED else 0
                rests = row.scope == Scope.GROUP and row.state == State.LIFTED
                until = row.until + groups.REST if rests else row.until
                sentence = Sentence(epoch_ms(until), _RANKS[row.state], strikes)
                for key in asked[row.key]:
                    if row.site in (key[0], EVERY_SITE) and row.scope == key[1]:
                        self.sentences[key].append(sentence)
                        self.answered.add((key, row.policy, row.window_start))


class _Batch:
    """Findings by key, with all that the fold needs for them."""

    def __init__(
        self,
        transaction: Transaction,
        offered: Mapping[Key, list[Finding]],
        policies: Mapping[str, Policy],
    ) -> None:
        self._transaction, self._offered, self._policies = transaction, offered, policies
        connection, now = transaction.connection, transaction.now
        starts = (finding.window_start for some in offered.values() for finding in some)
        since = min([now - timedelta(milliseconds=QUIET_MS), *starts])
        self._past = _Past(connection, offered, since)
        self.states = _States(connection, now)

    def chosen(self) -> list[tuple[Finding, Sentence]]:
        terms = {name: Terms.of(policy) for name, policy in self._policies.items()}
        now, chosen = epoch_ms(self._transaction.now), []
        for key, findings in self._offered.items():
            new = [
                f for f in findings if (key, f.policy, f.window_start) not in self._past.answered
            ]
            claims = [
                Claim(
                    terms[finding.policy],
                    epoch_ms(finding.window_start),
                    epoch_ms(finding.found_at),
                    self.states.rank(finding.site, finding.policy),
                )
                for finding in new
            ]
            for place, _, sentence in fold(claims, self._past.sentences[key], now):
                chosen.append((new[place], sentence))
        return chosen

    def decision(
        self, finding: Finding, sentence: Sentence, origin: Automatic, stamp: str
    ) -> Decision:
        policy = self._policies[finding.policy]
        return Decision(
            **{name: value for name, value in finding if name in Decision.model_fields},
            reference=rows.new_reference(),
            action=policy.action,
            threshold=policy.threshold,
            state=_STATES[sentence.rank],
            origin=origin,
            decided_at=self._transaction.now,
            until=from_epoch_ms(sentence.until),
            repeats=sentence.strikes - 1,
            rule_set=stamp,
            change=self._transaction.change,
        )


def _still_in_force(rules: Stamped, in_force: InForce) -> dict[str, Policy]:
    """A job may finish its run under a version that was rolled back or replaced meanwhile."""
    number = version_number(rules.stamp)
    policies = {policy.name: policy for policy in enabled(rules.rules.policies)}
    if number is None or number >= in_force.version.number:
        return policies
    return {name: policies[name] for name in standing(rules.rules, in_force.rules)}


def _counts(finding: Finding, in_force: InForce, now: datetime) -> bool:
    oldest = now - fresh_for(finding.window_end - finding.window_start)
    if not oldest <= finding.found_at <= now + CLOCK_SKEW or not is_site(finding.site):
        return False
    if finding.scope is Scope.GROUP:
        return groups.is_group(finding.key)
    return is_address(finding.key) and not in_force.protection.cover(finding.key, finding.site, now)


def _sightings(offered: Mapping[Key, list[Finding]]) -> sparing.Sightings:
    findings = sorted((f for some in offered.values() for f in some), key=lambda f: f.found_at)
    return {(finding.site, key): finding.found_at for finding in findings for key in finding.spared}


def fresh_for(window: timedelta) -> timedelta:
    """For how long after it was found a finding in such a window can lead to a decision."""
    live = millis(window) <= LONGEST_LIVE_WINDOW_MS
    return FRESH_LIVE if live else max(FRESH_SCHEDULED, window / 4)
