"""Settings of the ledger and its copies."""

from crawlwall.settings.base import CoreSettings, Port


class DecisionSettings(CoreSettings):
    metrics_port: Port = 28090
