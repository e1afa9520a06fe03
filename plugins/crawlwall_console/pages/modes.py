"""Whether decisions take effect: the switch of mode, and the breaker."""

from fastapi import APIRouter, Response

from crawlwall.decisions import browsing, switching
from crawlwall.decisions.rows import Selection
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import counted
from crawlwall_console.page import Page

router = APIRouter()


@router.get("/rules/modes")
def modes(page: Page) -> Response:
    with page.ledger.reading() as connection:
        rules = page.ledger.in_force(connection).rules
    current = switching.mode_table(page.ledger, page.site).get(page.site, {})
    policies = [policy for policy in rules.policies if policy.name in current]
    return page.render("rules/modes.html", modes=current, policies=policies)


@router.get("/rules/modes/enforce")
def before_enforcing(page: Page, policy: str = "") -> Response:
    selection = switching.to_enforce(page.ledger, page.site, policy.split())
    preview, exact = browsing.glance(page.ledger, selection)
    return page.render("rules/enforce.html", preview=preview, exact=exact)


@router.post("/rules/modes/enforce")
def enforce(page: Page) -> Response:
    selection = switching.to_enforce(page.ledger, page.site, page.field("policies").split())
    _require_plausible(page, selection)
    count = switching.start_enforcing(page.ledger, selection, *page.signature)
    done = f"Enforcing, with {counted(count, 'decision')} taken over from observing."
    return page.done(done, "/rules/modes", page.undelivered())


@router.post("/rules/modes/observe")
def observe(page: Page) -> Response:
    policies = page.field("policies").split()
    count = switching.observe(page.ledger, page.site, policies, *page.signature)
    done = f"Observing: {counted(count, 'decision')} no longer enforced. Manual blocks stay."
    return page.done(done, "/rules/modes", page.undelivered())


@router.get("/decisions/held")
def held(page: Page) -> Response:
    preview, exact = browsing.glance(page.ledger, switching.held_on(page.ledger, page.site))
    count = browsing.active_counts(page.ledger, page.site)[preview.selection.states[0]]
    return page.render("held.html", preview=preview, exact=exact, count=count)


@router.post("/decisions/held/release")
def release(page: Page) -> Response:
    count = switching.release(
        page.ledger, switching.held_on(page.ledger, page.site), *page.signature
    )
    return page.done(f"Released {counted(count, 'decision')}.", "/decisions", page.undelivered())


@router.post("/decisions/held/drop")
def drop(page: Page) -> Response:
    count = switching.drop(page.ledger, switching.held_on(page.ledger, page.site), *page.signature)
    return page.done(f"Dropped {counted(count, 'decision')}.", "/decisions")


def _require_plausible(page: Page, selection: Selection) -> None:
    if not page.field("sure") and browsing.glance(page.ledger, selection)[0].implausible:
        raise CrawlwallError(
            "Nothing was switched: it would stop an implausible share of the clients. "
            "Load the page again to see who they are."
        )
