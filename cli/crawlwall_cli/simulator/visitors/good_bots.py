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


def feed_reader(visit: Visit) -> None:
    """Asks for every feed on a timer. They seldom change."""
    visit.client = visit.addresses.visitor()
    visit.user_agent = visit.random.choice(agents.FEED_READERS)
    period = visit.random.choice((300, 900, 1800))
    for turn in range(visit.length(8)):
        for section in site.SECTIONS:
            changed = turn == 0 or visit.chance(0.1)
            visit.send(
                f"/feeds/{section}.xml", *((visit.page_size(), 200) if changed else (0, 304))
            )
            visit.wait(0.05, 0.3)
        visit.wait(period - 1, period)


def git(visit: Visit) -> None:
    """A build server that fetches the site's public repositories every five minutes."""
    visit.client, visit.user_agent = visit.addresses.ipv4(), agents.GIT
    for _ in range(visit.length(6)):
        for name in ("timetables", "fares", "sdk"):
            visit.send(f"/git/{name}.git/info/refs?service=git-upload-pack", 191)
            for _ in range(1 + visit.chance(0.2)):
                visit.wait(0.05, 0.4)
                visit.send(f"/git/{name}.git/git-upload-pack", visit.page_size(), method="POST")
        visit.wait(298, 300)


def api_client(visit: Visit) -> None:
    """A partner's script, which checks the prices of its own few items every ten minutes."""
    visit.client = visit.addresses.ipv4()
    visit.user_agent = visit.random.choice(agents.SCRIPTS)
    items = [site.popular_item(visit.random) for _ in range(visit.between(10, 30))]
    for _ in range(visit.length(4)):
        for item in items:
            visit.send(f"/api/price/{item}", visit.between(200, 900))
            visit.wait(0.2, 0.3)
        visit.wait(590, 595)


KINDS = (
    Kind("monitor", monitor, share=None),
    Kind("googlebot", googlebot, share=0.01),
    Kind("feed-reader", feed_reader, share=0.002),
    Kind("git", git, share=0.002),
    Kind("api-client", api_client, share=0.004),
)
