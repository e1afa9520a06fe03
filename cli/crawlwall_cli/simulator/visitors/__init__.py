"""Every kind of visitor. Adding one is a function and a line in its module's `KINDS`."""

from crawlwall_cli.simulator.visit import Kind
from crawlwall_cli.simulator.visitors import crawlers, crowds, good_bots, lookalikes, people

_MODULES = (people, lookalikes, crowds, good_bots, crawlers)
KINDS: dict[str, Kind] = {kind.name: kind for module in _MODULES for kind in module.KINDS}
