"""Crawlers that ought to be stopped."""

from collections.abc import Iterator
from itertools import product

from crawlwall_cli.simulator import agents, site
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
    _arrive(visit, disguised=False)
    for page in _pages(visit, 400):
        visit.send(page, visit.page_size())
        visit.wait(0.02, 0.2)


def steady(visit: Visit) -> None:
    """One page a second."""
    _arrive(visit, disguised=visit.chance(0.5))
    for page in _pages(visit, 400):
        visit.send(page, visit.page_size())
        visit.wait(1, 1)


def slow(visit: Visit) -> None:
    """No faster than a person reads, but it never stops and loads nothing else."""
    _arrive(visit, disguised=True)
    for page in _pages(visit, 140):
        visit.send(page, visit.page_size())
        visit.wait(6, 18)


def rotating_agents(visit: Visit) -> None:
    _arrive(visit, disguised=True)
    for page in _pages(visit, 260):
        visit.user_agent = visit.random.choice(agents.BROWSERS)
        visit.send(page, visit.page_size())
        visit.wait(0.8, 2.8)


def rotating_ipv6(visit: Visit) -> None:
    """A new address from one /64 every few pages."""
    subnet = visit.addresses.ipv6_subnet()
    visit.user_agent = visit.random.choice(agents.BROWSERS)
    for number, page in enumerate(_pages(visit, 360)):
        if number % 12 == 0:
            visit.client = visit.addresses.within(subnet)
        visit.send(page, visit.page_size())
        visit.wait(0.4, 1.4)


def fare_scraper(visit: Visit) -> None:
    """Posts the search form directly, with a made-up referer and often a new session."""
    _arrive(visit, disguised=True)
    for number in range(_length(visit, 360)):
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


def _arrive(visit: Visit, *, disguised: bool) -> None:
    visit.client = visit.addresses.ipv4()
    visit.user_agent = visit.random.choice(agents.BROWSERS if disguised else agents.SCRIPTS)


def _length(visit: Visit, shortest: int) -> int:
    return int(shortest * visit.scale ** visit.random.random())


def _pages(visit: Visit, fewest: int) -> Iterator[str]:
    first = visit.between(0, 10**6)
    return map(site.catalogue_page, range(first, first + _length(visit, fewest)))


KINDS = (
    Kind("burst", burst, share=0.025, is_crawler=True),
    Kind("steady", steady, share=0.025, is_crawler=True),
    Kind("slow", slow, share=0.009, is_crawler=True),
    Kind("rotating-agents", rotating_agents, share=0.016, is_crawler=True),
    Kind("rotating-ipv6", rotating_ipv6, share=0.020, is_crawler=True),
    Kind("fare-scraper", fare_scraper, share=0.024, is_crawler=True),
    Kind("prober", prober, share=0.006, is_crawler=True),
)
