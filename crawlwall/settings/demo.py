"""Settings of the demo site."""

from pydantic import Field

from crawlwall.settings.base import CoreSettings, Port


class DemoSettings(CoreSettings):
    site_port: Port = 28088
    demo_rate: int = Field(default=20, ge=0, le=500)
    """Requests a second from the demo's simulated visitors. With 0 there are none."""
