"""From the lake to the reports in MySQL. Importing this package does not import Spark."""

from datetime import date, timedelta

from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings


def days_between(first: date | None, last: date | None, settings: Settings) -> list[date]:
    """Both included. One end alone is one day."""
    start, end, most = first or last, last or first, settings.report_retention.days
    if not (start and end):
        return []
    if not 0 <= (end - start).days < most:
        raise UsageError(f"give from 1 to {most} days, with the first before the last")
    return [start + timedelta(n) for n in range((end - start).days + 1)]
