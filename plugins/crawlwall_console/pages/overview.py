"""How a site and the platform are doing."""

from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, Response

from crawlwall.decisions import breaker, browsing
from crawlwall.decisions.edges import edges, sync_is_running
from crawlwall.decisions.switching import mode_table
from crawlwall.health import live_status
from crawlwall.lake import run_history
from crawlwall.reports.daily import recent
from crawlwall.rules.redis_client import asking
from crawlwall.rules.store.database import OutageError
from crawlwall_console import charts
from crawlwall_console.page import Page
from crawlwall_console.spans import SPANS, Last

router = APIRouter()


@router.get("/")
def overview(page: Page, last: Last = Last.DAY) -> Response:
    span, now, ledger = SPANS[last], datetime.now(UTC), page.ledger
    since = span.starts()[0]
    with ledger.reading() as connection:
        periods = recent.traffic(connection, page.site, since, now, span.step)
        served = {each.server: each for each in recent.servers(connection, page.site, since, now)}
        counted_at = recent.counted_at(connection)
        runs = run_history.latest(connection, 2)
        trips = breaker.tripped(connection, now)
    series = {
        "People": [each.people for each in periods],
        "Verified crawlers": [each.verified for each in periods],
        "Stopped": [each.refused for each in periods],
        "Would have been stopped": [each.stopped - each.refused for each in periods],
        "Other declared crawlers": [each.declared for each in periods],
    }
    totals = {name: sum(values) for name, values in series.items()}
    labels = [span.label(each.start) for each in periods]
    return page.render(
        "overview.html",
        last=last,
        chart=any(totals.values()) and charts.bars(labels, series),
        totals=totals,
        counted_at=counted_at,
        served=served,
        run=next((run for run in runs if run.quality), None),
        trips=trips,
        counts=browsing.active_counts(ledger, page.site),
        modes=mode_table(ledger, page.site).get(page.site, {}),
        version=ledger.rule_store.version(),
        refusal=ledger.rule_store.failure(),
        **_heard(page),
    )


def _heard(page: Page) -> dict[str, Any]:
    """What the live job, the sync and each nginx say in Redis."""
    try:
        with asking(page.ledger.redis) as redis:
            said = {"live": live_status(redis), "syncing": sync_is_running(redis)}
            return said | {"edges": edges(redis), "outage": None}
    except OutageError as error:
        return {"live": None, "syncing": False, "edges": {}, "outage": str(error)}
