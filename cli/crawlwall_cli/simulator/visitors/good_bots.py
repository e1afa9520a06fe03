"""Programs that a site wants to let in."""

from crawlwall_cli.simulator import agents, site
from crawlwall_cli.simulator.visit import Kind, Visit


def monitor(visit: Visit) -> None:
    visit.client = visit.addresses.resident("monitor")
    visit.user_agent = agents.MONITOR
    visit.send("/", 0, method="HEAD")
    visit.wait(59.9, 60.1)


def googlebot(visit: Visit) -> None:
    """As fast as a crawler, and it meets many pages that are gone."""
    address = f"66.249.66.{visit.between(1, 12)}"
    visit.client = visit.addresses.resident(address, lambda: address)
    visit.user_agent = agents.GOOGLEBOT
    visit.send("/robots.txt", 214)
    for _ in range(visit.between(60, 160)):
        visit.wait(0.3, 3)
        page = site.catalogue_page(visit.between(0, 10**6))
        if visit.chance(0.2):
            visit.send(f"/old{page}", 153, 404)
        else:
            visit.send(page, visit.page_size())


KINDS = (
    Kind("monitor", monitor, share=None),
    Kind("googlebot", googlebot, share=0.01),
)
