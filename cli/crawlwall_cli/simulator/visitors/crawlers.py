"""Crawlers that ought to be stopped."""

from collections.abc import Sequence
from itertools import product

from crawlwall_cli.simulator import agents, site
from crawlwall_cli.simulator.campaigns import CAMPAIGNS, Pauses, Step, Style
from crawlwall_cli.simulator.visit import Kind, Visit

_PROBES = tuple(
    folder + name
    for folder, name in product(
        ("/", "/old/", "/new/", "/test/", "/dev/", "/blog/", "/api/", "/admin/", "/backup/"),
        (
            *(".env", ".git/config", "wp-login.php", "xmlrpc.php", "phpinfo.php", "config.json"),
            *("db.sql", "site.zip", "actuator/env", "server-status", "console", "phpmyadmin/"),
            *("swagger.json", "web.config", "login.action", "debug", "setup.php", "info.php"),
        ),
    )
)


def burst(visit: Visit) -> None:
    _crawl(visit, 400, agents.SCRIPTS)


def steady(visit: Visit) -> None:
    _crawl(visit, 400, (agents.COMMONEST,), Pauses.FIXED)


def slow(visit: Visit) -> None:
    """No faster than a person reads, but it never stops and loads nothing else."""
    _crawl(visit, 200, agents.BROWSERS)


def rotating(visit: Visit) -> None:
    """What it changes, its campaign says."""
    _crawl(visit, 360, agents.BROWSERS)


def headless(visit: Visit) -> None:
    _crawl(visit, 300, [agent for agent in agents.BROWSERS if "Chrome" in agent])


def swarm(visit: Visit) -> None:
    _crawl(visit, 900, (visit.random.choice(agents.BROWSERS),))


def fare_scraper(visit: Visit) -> None:
    """Posts the search form directly, with a made-up referer and often a new session."""
    _arrive(visit, disguised=True)
    for number in range(visit.length(360)):
        if number % 20 == 0:
            visit.new_session()
        trip = site.any_trip(visit.random, visit.time_ms)
        visit.referer = site.ORIGIN + trip.page
        visit.send(trip.query, visit.between(900, 9_000), method="POST", body=trip.form())
        visit.wait(0.6, 1.6)


def prober(visit: Visit) -> None:
    """Looks for files that other sites leave lying around."""
    _arrive(visit, disguised=visit.chance(0.5))
    for path in visit.random.sample(_PROBES, visit.between(90, 150)):
        visit.send(path, 153, 404)
        visit.wait(0.1, 1.2)


def seat_holder(visit: Visit) -> None:
    """One account that books seats under a few contacts, from one /24, and never pays."""
    addresses = visit.addresses.neighbours(4)
    user, *contacts = (site.any_phone(visit.random) for _ in range(4))
    visit.user_agent = visit.random.choice(agents.BROWSERS)
    visit.referer = f"{site.ORIGIN}/passenger.html"
    trip, flight = site.any_trip(visit.random, visit.time_ms), f"XA{visit.between(3000, 3999)}"
    for _ in range(visit.length(40)):
        visit.client = visit.random.choice(addresses)
        visit.new_session()
        visit.cookie += f"; userId4logCookie={user}"
        form = trip.form({"flightno": flight, "mobile": visit.random.choice(contacts)})
        visit.send(trip.booking, visit.between(900, 9_000), method="POST", body=form)
        visit.wait(10, 40)


def _arrive(visit: Visit, *, disguised: bool) -> None:
    visit.client = visit.addresses.ipv4()
    visit.user_agent = visit.random.choice(agents.BROWSERS if disguised else agents.SCRIPTS)


def _crawl(
    visit: Visit, fewest: int, user_agents: Sequence[str], pauses: Pauses = Pauses.JITTERED
) -> None:
    """The campaign of the visit's name, along the site map."""
    campaign, first = CAMPAIGNS[visit.kind], visit.between(0, 10**6)
    pages = map(site.catalogue_page, range(first, first + visit.length(fewest)))
    steps = (
        Step(page, visit.page_size(), assets=_assets(page) if campaign.loads_assets else ())
        for page in pages
    )
    campaign.run(visit, steps, Style(site.ORIGIN, user_agents, pauses=pauses))


def _assets(page: str) -> list[tuple[str, int]]:
    item = page.rpartition("/")[2]
    return [*site.STATIC, (f"/i/{item}.jpg", 61_250), (f"/i/{item}b.webp", 23_480)]


KINDS = (
    Kind("burst", burst, share=0.020, is_crawler=True),
    Kind("steady", steady, share=0.020, is_crawler=True),
    Kind("slow", slow, share=0.009, is_crawler=True),
    Kind("rotating-agents", rotating, share=0.014, is_crawler=True),
    Kind("rotating-ipv4", rotating, share=0.014, is_crawler=True),
    Kind("rotating-ipv6", rotating, share=0.014, is_crawler=True),
    Kind("headless", headless, share=0.022, is_crawler=True, in_browser=True),
    Kind("swarm", swarm, share=0.020, is_crawler=True),
    Kind("fare-scraper", fare_scraper, share=0.018, is_crawler=True),
    Kind("prober", prober, share=0.005, is_crawler=True),
    Kind("seat-holder", seat_holder, share=0.002, is_crawler=True),
)
