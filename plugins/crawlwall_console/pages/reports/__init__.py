"""The reports: each over a range of days, with a chart and tables that download as CSV."""

from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from fastapi import APIRouter, HTTPException, Response
from sqlalchemy import func, select

from crawlwall.model.errors import UsageError
from crawlwall.reports.daily import steps
from crawlwall.reports.daily.sheets import Range, Sheet, Unit
from crawlwall.reports.daily.tables import days
from crawlwall_console.downloads import csv_file
from crawlwall_console.page import Page
from crawlwall_console.pages.reports.cells import shown
from crawlwall_console.pages.reports.contents import REPORTS, Asked, Name

router = APIRouter(prefix="/reports")

_USUAL_DAYS, _MOST_DAYS = 30, 366
_MOST_ROWS = 31
_EARLIEST, _LATEST = date(2000, 1, 1), date(2999, 12, 31)


@router.get("")
def first_report(page: Page, first: str = "", last: str = "") -> Response:
    return report(page, Name.TRAFFIC, first, last)


@router.get("/{name}")
def report(
    page: Page, name: Name, first: str = "", last: str = "", split: str = "", csv: str = ""
) -> Response:
    with page.database.connect() as connection:
        newest, made_at = connection.execute(
            select(func.max(days.c.day), func.max(days.c.made_at))
        ).one()
        today = datetime.now(ZoneInfo(page.settings.report_time_zone)).date()
        span = Range(connection, page.site, *_days(first, last, min(newest or today, today)))
        rules = page.ledger.in_force(connection).rules
        splits = steps.splits(rules)
        split = split if split in splits else steps.EVERYTHING
        asked = Asked(span, rules, split, page.settings.report_orders.get(page.site))
        content = REPORTS[name].make(asked)
    if csv:
        if csv not in content.sheets:
            raise HTTPException(404, "This report has no such table.")
        return _download(
            f"{name}-{csv}-{page.site}-{span.first}-{span.last}", content.sheets[csv].sheet
        )
    return page.render(
        "reports/report.html",
        name=name,
        reports=REPORTS,
        content=content,
        span=span,
        split=split,
        splits={tag: " and ".join(groups) or "nothing" for tag, groups in splits.items()},
        recent={n: span.last - timedelta(n - 1) for n in (1, 7, 30, 90)},
        made_at=made_at,
        shown=shown,
        most_rows=_MOST_ROWS,
    )


def _days(first: str, last: str, newest: date) -> tuple[date, date]:
    end = _day(last) if last else newest
    start = _day(first) if first else end - timedelta(_USUAL_DAYS - 1)
    if not 0 <= (end - start).days < _MOST_DAYS:
        raise UsageError(f"Choose from 1 to {_MOST_DAYS} days, with the first before the last.")
    return start, end


def _day(text: str) -> date:
    try:
        if _EARLIEST <= (day := date.fromisoformat(text)) <= _LATEST:
            return day
    except ValueError:
        pass
    raise UsageError(f"{text[:40]!r} is not a day such as 2026-03-10.")


def _download(name: str, sheet: Sheet) -> Response:
    heading = [
        f"{title} (s)" if unit is Unit.SECONDS else title for title, unit in sheet.columns.items()
    ]
    rows = (
        [round(cell, 6) if isinstance(cell, float) else cell for cell in row] for row in sheet.rows
    )
    return csv_file(name, heading, rows)
