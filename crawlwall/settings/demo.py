"""Settings of the demo site."""

from crawlwall.settings.base import CoreSettings, Port


class DemoSettings(CoreSettings):
    site_port: Port = 28088
