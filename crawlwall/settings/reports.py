"""Settings of the reports, and of the copies to and from a user's MySQL."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from crawlwall.model.base import Name
from crawlwall.model.durations import Duration
from crawlwall.model.imports import ConnectionId, Import, Orders, TimeZone
from crawlwall.settings.base import CoreSettings


class ReportSettings(CoreSettings):
    report_time_zone: TimeZone = "UTC"
    """Where a day of the reports begins."""
    report_retention: Annotated[Duration, Field(ge=timedelta(days=1))] = timedelta(days=366)
    report_orders: dict[Name, Orders] = Field(default_factory=dict)
    """By site."""
    report_export: ConnectionId | None = None
    """The Connection of a MySQL that gets the report tables after each run."""
    imports: tuple[Import, ...] = ()
    """What `crawlwall_import` copies every night."""
