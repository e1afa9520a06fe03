"""Finding decisions, their grounds, and what a person does about them."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

from fastapi import APIRouter, Response

from crawlwall.decisions import browsing, explain, manual
from crawlwall.decisions.groups import is_group
from crawlwall.decisions.people import customers
from crawlwall.decisions.switching import mode_table
from crawlwall.model.decisions import EVERY_SITE, State, on_site
from crawlwall.model.durations import format_instant, parse_duration
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import counted
from crawlwall.reports.daily.steps import PAYMENT, steps
from crawlwall.rules.store.database import OutageError
from crawlwall_console.page import Page

router = APIRouter()

_AT_A_TIME = 50
_MOST_WARNINGS = 5


@router.get("/decisions")
def listing(
    page: Page,
    q: str = "",
    show: Literal["active", "enforced", "observed", "held", "all"] = "active",
    after: int | None = None,
) -> Response:
    problem = None
    if q.strip():
        try:
            # On every site: whoever reads out a reference does not know ours.
            found = explain.why(page.ledger, q)
        except OutageError:
            raise
        except CrawlwallError as error:
            problem = str(error)
        else:
            return page.render(
                "why.html",
                q=q,
                found=found,
                changes=browsing.last_changes(page.ledger, found.decisions),
                is_address=not is_group(found.address),
                places=_places(page, found.decisions),
            )
    counts = browsing.active_counts(page.ledger, page.site)
    states = [state for state in counts if show in ("active", state)]
    leaf = browsing.leaf(page.ledger, page.site, states, _AT_A_TIME, after)
    values = {"q": q, "show": show, "counts": counts, "leaf": leaf, "problem": problem}
    return page.render("decisions.html", 404 if problem else 200, **values)


@router.get("/observed")
def would_have_stopped(page: Page, after: int | None = None) -> Response:
    ledger, since = page.ledger, datetime.now(UTC) - timedelta(days=7)
    with ledger.reading() as connection:
        rules = ledger.in_force(connection).rules
    return page.render(
        "observed.html",
        people=[] if after else customers(ledger, page.site, since, _AT_A_TIME),
        leaf=browsing.leaf(ledger, page.site, [State.OBSERVED], _AT_A_TIME, after),
        count=browsing.active_counts(ledger, page.site)[State.OBSERVED],
        modes=mode_table(ledger, page.site).get(page.site, {}),
        sees_logins=bool(rules.user_cookies),
        sees_payments=PAYMENT in steps(rules),
        is_first=after is None,
    )


@router.post("/decisions/unblock")
def unblock(page: Page) -> Response:
    subject = page.field("subject")
    count, remaining = manual.unblock(page.ledger, subject, None, *page.signature)
    warnings = [
        f"It is still stopped by the {each.action} of the {each.scope} {each.key} "
        f"{on_site(each.site)}. Lift that too, or allow this address."
        for each in remaining[:_MOST_WARNINGS]
    ]
    done = f"Lifted {counted(count, 'decision')}." if count else "There was nothing to lift."
    back = page.field("back") or subject
    return page.done(done, "/decisions", [*warnings, *page.undelivered()], q=back)


@router.post("/decisions/allow")
def allow(page: Page) -> Response:
    address = page.field("address")
    length = None if page.field("for") == "ever" else _length(page)
    what, version = manual.allow(page.ledger, address, length, _where(page), *page.signature)
    done = f"Allowed {what}, in rules {version.stamp}."
    return page.done(done, "/decisions", page.undelivered(), q=address)


@router.post("/decisions/block")
def block(page: Page) -> Response:
    address = page.field("address")
    made, _ = manual.block(page.ledger, address, _length(page), _where(page), *page.signature)
    done = f"Blocked {made.key} {on_site(made.site)} until {format_instant(made.until)}."
    return page.done(done, "/decisions", page.undelivered(), q=address)


def _places(page: Page, decisions: Sequence[explain.Explained]) -> dict[str, str]:
    """Where to allow or block. First comes a site that stops it, which may not be the page's."""
    active = (each for each in decisions if each.active and each.site.isprintable())
    ranked = sorted(active, key=lambda each: (not each.enforced, each.site != page.site))
    sites = [*(each.site for each in ranked), page.site, EVERY_SITE]
    return {site: "every site" if site == EVERY_SITE else site for site in sites}


def _where(page: Page) -> str:
    return page.field("where") or EVERY_SITE


def _length(page: Page) -> timedelta:
    try:
        return parse_duration(page.field("for"))
    except ValueError as error:
        raise UsageError(str(error)) from None
