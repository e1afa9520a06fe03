"""Who changed what, in the ledger and in the rules."""

from fastapi import APIRouter, Response

from crawlwall.decisions.explain import audit_trail
from crawlwall.rules.store.versions import Route
from crawlwall_console.page import Page

router = APIRouter()

_MOST = 200


@router.get("/audit")
def audit(page: Page) -> Response:
    entries = [
        (each.changed_at, each.author, each.verb, each.what, each.why, 0)
        for each in audit_trail(page.ledger, _MOST)
    ]
    entries += [
        (each.published_at, each.author, "rules", each.route, each.note, each.number)
        for each in page.ledger.rule_store.history(_MOST)
        # An `allow` is in the ledger's trail too.
        if each.route != Route.ALLOW
    ]
    entries.sort(key=lambda entry: entry[0], reverse=True)
    return page.render("audit.html", entries=entries[:_MOST], most=_MOST)
