"""Settings of the ledger and its copies."""

from datetime import timedelta

from pydantic import Field

from crawlwall.model.durations import Duration
from crawlwall.settings.base import CoreSettings, Port


class DecisionSettings(CoreSettings):
    metrics_port: Port = 28090
    breaker_share: float = Field(default=0.1, gt=0, le=1)
    """The share of a site's recent clients that automatic decisions may stop."""
    breaker_floor: int = Field(default=25, ge=0)
    """So many clients may be stopped however small the site is."""
    decision_retention: Duration = Field(default=timedelta(days=90), ge=timedelta(days=2))
    """How long a decision is kept after its end, and an entry of the audit trail."""
