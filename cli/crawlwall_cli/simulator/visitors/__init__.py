"""Every kind of visitor. Adding one is a function and a line in its module's `KINDS`."""

from crawlwall_cli.simulator.visitors import crawlers, good_bots, people

KINDS = {kind.name: kind for kind in (*people.KINDS, *good_bots.KINDS, *crawlers.KINDS)}
