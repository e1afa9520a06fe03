"""Decisions in words, for a terminal."""

import json
from collections.abc import Iterable, Iterator, Sequence

from pydantic import BaseModel

from crawlwall.decisions.explain import Explained, Explanation
from crawlwall.decisions.groups import is_group
from crawlwall.model.decisions import Decision, State, on_site
from crawlwall.model.durations import format_instant
from crawlwall.model.text import counted, printable
from crawlwall_cli.terminal import say

_NOT_ENFORCED = {
    State.OBSERVED: "not enforced: its policy observes",
    State.HELD: "not enforced: the breaker holds it",
}
_SAMPLE_CHARS = 200


def say_json(value: BaseModel | Sequence[BaseModel]) -> None:
    """In ASCII, so that no text from a log can steer a terminal."""
    text = json.dumps(value, default=lambda model: model.model_dump(mode="json"), indent=2)
    print(text.replace("\x7f", r"\u007f"))


def say_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = [[printable(cell) for cell in row] for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        line = "  ".join(map(str.ljust, row, widths, strict=False)).rstrip()
        say(line, "bold" if row is table[0] else None)


def say_decisions(decisions: Sequence[Decision], total: int) -> None:
    def row(each: Decision) -> Sequence[str]:
        state = "allowed" if isinstance(each, Explained) and each.overruled else each.state
        by, until = each.policy or f"by {each.author}", format_instant(each.until)
        return each.key, each.site, each.action, state, until, by, each.reference

    if decisions:
        heading = ("Key", "Site", "Action", "State", "Until", "Policy", "Reference")
        say_table(heading, map(row, decisions))
    if total > len(decisions):
        say(f"and {total - len(decisions):,} more")


def say_explanation(explanation: Explanation) -> None:
    stopping = [f"{d.action} {on_site(d.site)}" for d in explanation.decisions if d.enforced]
    verdict = f"is stopped: {', '.join(dict.fromkeys(stopping))}" if stopping else "is not stopped"
    of_group = is_group(explanation.address)
    say(f"{'The group ' * of_group}{explanation.address} {verdict}.", "bold")
    for protection in explanation.protections:
        say(f"It is {protection}.")
    if not explanation.decisions:
        around = "" if of_group else ", or on a network that holds it"
        say(f"The ledger has no decision on it{around}.")
    if explanation.groups:
        say(
            f"Its requests may also fall under {counted(explanation.groups, 'stopped group')}. "
            "To know, ask by the reference that it was shown."
        )
    for decision in explanation.decisions:
        say()
        where = f"{decision.scope} {decision.key} {on_site(decision.site)}"
        say(f"{decision.reference}  {decision.action} for the {where}", "bold")
        for label, text in _facts(decision):
            say(f"  {label:<10}{text}")


def _facts(decision: Explained) -> Iterator[tuple[str, str]]:
    if decision.group:
        yield "Group", decision.group
    yield "State", _state(decision)
    if lift := decision.lifted_by:
        yield "", f"{lift.author}: {lift.verb}{f' ({lift.why})' if lift.why else ''}"
    yield "Time", f"{format_instant(decision.decided_at)} to {format_instant(decision.until)}"
    if decision.repeats:
        yield "", f"lengthened, as this is its decision number {decision.repeats + 1} in a row"
    if decision.policy:
        score = f"score {decision.score}, threshold {decision.threshold}"
        policy = f"{decision.policy} of rules {decision.rule_set}"
        yield "Policy", f"{policy}, {decision.origin}: {score}"
    else:
        yield "By hand", str(decision.author)
    yield "Reason", decision.reason
    for place, hit in enumerate(decision.evidence):
        rule = f"{hit.indicator} was {hit.value:,}, {hit.comparison} {hit.limit:,}"
        yield "" if place else "Rules", f"{rule} (weight {hit.weight})"
    for place, sample in enumerate(decision.samples):
        parts = (sample.method, sample.target, sample.status, sample.user_agent)
        request = " ".join("-" if part is None else str(part)[:_SAMPLE_CHARS] for part in parts)
        yield "" if place else "Requests", f"{format_instant(sample.time)}  {request}"


def _state(decision: Explained) -> str:
    if not decision.active:
        return "lifted" if decision.state is State.LIFTED else f"ended; it was {decision.state}"
    if decision.overruled:
        return f"not enforced: the address is {decision.overruled}"
    return _NOT_ENFORCED.get(decision.state, "enforced")
