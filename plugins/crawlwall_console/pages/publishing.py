"""From a draft to a version, and back: review, publish, history and rollback."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Query, Response

from crawlwall.decisions import manual
from crawlwall.decisions.rows import Selection
from crawlwall.model.rule_set import Exemption, RuleSet
from crawlwall.model.text import counted
from crawlwall.rules.backtests import Backtests
from crawlwall.rules.changes import changes, plain
from crawlwall.rules.files import version_number
from crawlwall.rules.merging import Side
from crawlwall.rules.notices import Notices
from crawlwall.rules.store import versions
from crawlwall.rules.store.database import OutageError
from crawlwall.rules.store.editor import ConflictError, Outcome
from crawlwall_console.page import Page

router = APIRouter()

Number = Annotated[int, Query(ge=1, le=10**9)]
_VERSIONS = 50
_SIDES: dict[object, Side] = {"mine": "mine", "theirs": "theirs"}


@router.get("/rules/draft")
def review(page: Page) -> Response:
    return _review(page)


@router.post("/rules/draft/publish")
def publish(page: Page) -> Response:
    discard = bool(page.field("discard_edits"))
    try:
        outcome = page.drafts.publish(
            page.field("mark"), page.field("reason"), discard_edits=discard
        )
    except ConflictError as error:
        return _review(page, str(error))
    return _published(page, outcome)


@router.post("/rules/draft/settle")
def settle(page: Page) -> Response:
    chosen = {what: _SIDES[side] for what, side in page.form.items() if side in _SIDES}
    try:
        page.drafts.settle(page.field("mark"), chosen)
    except ConflictError as error:
        return _review(page, str(error))
    return page.done("Your draft is up to date.", "/rules/draft")


@router.post("/rules/draft/discard")
def discard(page: Page) -> Response:
    try:
        with page.drafts.editing() as edit:
            edit.working.require(page.field("mark"))
            edit.discard()
    except ConflictError as error:
        return _review(page, str(error))
    return page.done("Your draft is discarded.", "/rules")


@router.get("/rules/history")
def history(page: Page, up_to: Annotated[int | None, Query(ge=1, le=10**9)] = None) -> Response:
    with page.database.connect() as connection:
        found = versions.newest(connection, _VERSIONS, up_to)
    return page.render("rules/history.html", own=page.drafts.working(), versions=found)


@router.get("/rules/version")
def version(page: Page, number: Number = 1) -> Response:
    store = page.ledger.rule_store
    found = store.version(number)
    values = {"version": found, "current": store.version(), "changes": store.changes(found)}
    return page.render("rules/version.html", **values)


@router.get("/rules/rollback")
def before_rolling_back(page: Page, number: Number = 1) -> Response:
    return _rollback(page, number)


@router.post("/rules/rollback")
def roll_back(page: Page) -> Response:
    store, number = page.ledger.rule_store, version_number(page.field("number")) or 0
    try:
        with store.editing() as editor:
            current = store.version()
            if current.stamp != page.field("mark"):
                raise ConflictError(
                    f"{current.stamp} was published after you loaded the page, so nothing was "
                    "done. This is what a rollback would change now."
                )
            later = _allowed_since(store.rules(store.version(number)), store.rules(current))
            outcome = editor.roll_back(
                number,
                *page.signature,
                discard_edits=bool(page.field("discard_edits")),
                keep=later if page.field("keep") else (),
            )
    except ConflictError as error:
        return _rollback(page, number, str(error))
    lifted = 0
    if page.field("lift") and outcome.undone:
        selection = Selection(rule_sets=outcome.undone)
        lifted = manual.lift(page.ledger, selection, page.visitor.name, outcome.version.note)
    return _published(page, outcome, f" Lifted {counted(lifted, 'decision')}." * bool(lifted))


def _review(page: Page, problem: str | None = None) -> Response:
    return page.render(
        "rules/draft.html",
        409 if problem else 200,
        own=page.drafts.working(),
        others=page.drafts.others(),
        table_edits=page.ledger.rule_store.unpublished(),
        backtests=Backtests(page.database).of(page.visitor.name, 5),
        problem=problem,
    )


def _rollback(page: Page, number: int, problem: str | None = None) -> Response:
    store = page.ledger.rule_store
    target, current = store.version(number), store.version()
    old, live = store.rules(target), store.rules(current)
    return page.render(
        "rules/rollback.html",
        409 if problem else 200,
        target=target,
        current=current,
        changes=changes(plain(live), plain(old)),
        allowed=_allowed_since(old, live),
        table_edits=store.unpublished(),
        problem=problem,
    )


def _allowed_since(old: RuleSet, live: RuleSet) -> list[Exemption]:
    """What `allow` has exempted since. Each is someone who was stopped wrongly."""
    earlier = set(old.exemptions)
    return [e for e in live.exemptions if e.name.startswith("allow-") and e not in earlier]


def _published(page: Page, outcome: Outcome, more: str = "") -> Response:
    stamp = outcome.version.stamp
    if not outcome.changes:
        return page.done(f"Nothing changed: {stamp} stays in force.", "/rules/history")
    # Without the notice, jobs find the version in MySQL a moment later.
    with suppress(OutageError):
        Notices(page.ledger.redis).announce(outcome.version.number)
    new = ", ".join(outcome.new_policies[:10])
    warnings = [f"New policies observe until you switch them: {new}."] if new else []
    done = f"Published {stamp}, with {counted(len(outcome.changes), 'change')}.{more}"
    return page.done(done, "/rules/version", warnings, number=outcome.version.number)
