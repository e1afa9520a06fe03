"""The people who make most of the site's traffic."""

from collections.abc import Callable
from datetime import timedelta

from crawlwall_cli.simulator import site
from crawlwall_cli.simulator.visit import Kind, Visit
from crawlwall_cli.simulator.visitors.browser import Browser


def person(
    name: str, script: Callable[[Visit], None], share: float, *, in_browser: bool = True
) -> Kind:
    return Kind(name, script, share, sleeps=True, in_browser=in_browser)


def shopper(visit: Visit) -> None:
    browse(Browser(visit, visit.addresses.visitor(), returning=False))


def returning(visit: Visit) -> None:
    """Has the site's styles, scripts and most of its images cached."""
    errand(Browser(visit, visit.addresses.visitor(), returning=True))


def traveller(visit: Visit) -> None:
    _search(Browser(visit, visit.addresses.visitor(), returning=False))


def office(visit: Visit) -> None:
    """One of the many people behind an office's single address."""
    address = visit.addresses.resident(f"office {visit.between(1, int(visit.scale))}")
    errand(Browser(visit, address, returning=visit.chance(0.5)))


def app(visit: Visit) -> None:
    """A single-page app: a burst of API calls for each view, and a beacon every second."""
    Browser(visit, visit.addresses.visitor(), returning=visit.chance(0.5)).open("/app")
    opened = visit.time_ms
    for _ in range(visit.between(1, 2)):
        first = site.popular_item(visit.random)
        for item in range(first, first + visit.between(15, 60)):
            visit.send(f"/api/price/{item}", visit.between(200, 900))
            visit.wait(0.02, 0.24)
        visit.wait(5, 90)
    closed, visit.time_ms = visit.time_ms, opened
    while visit.time_ms < closed:
        visit.send("/api/ping", 0, 204, "POST")
        visit.wait(0.99, 1.01)


def errand(browser: Browser) -> None:
    (_search if browser.visit.chance(0.3) else browse)(browser)


def browse(browser: Browser) -> None:
    visit = browser.visit
    section = visit.random.choice(site.SECTIONS)
    if visit.chance(0.35):
        _home(browser)
    while True:
        item = site.popular_item(visit.random)
        turn = visit.random.random()
        if turn < 0.2:
            page = 1 + item // 200
            covers = (f"/cover/{page * 8 + n}" for n in range(visit.between(3, 8)))
            browser.open(f"/{section}?p={page}", *covers)
        elif turn < 0.23:
            browser.open(f"/{section}/{site.ITEMS + item}", status=404)
        else:
            if turn < 0.28:
                browser.redirect(f"/{section}/{item}/")
            browser.item(section, item)
        if visit.chance(0.2):
            return
        browser.think()


def _search(browser: Browser) -> None:
    visit = browser.visit
    _home(browser)
    if visit.chance(0.08):
        browser.open(f"/orders?phone={site.any_phone(visit.random)}")
        return
    trip = site.any_trip(visit.random, visit.time_ms)
    while True:
        browser.open(trip.page)
        browser.post(trip.query, trip.form())
        browser.think()
        if visit.chance(0.5):
            break
        if visit.chance(0.7):
            trip = trip._replace(leaves=trip.leaves + timedelta(1), returns=None)
        else:
            trip = site.any_trip(visit.random, visit.time_ms)
    if visit.chance(0.25):
        browser.open("/passenger.html")
        visit.wait(30, 180)
        flight, mobile = f"XA{visit.between(3000, 3999)}", site.any_phone(visit.random)
        browser.post(trip.booking, trip.form({"flightno": flight, "mobile": mobile}))
        if visit.chance(0.7):
            visit.wait(1, 3)
            browser.open("/pay.html", "/i/cards.png")


def _home(browser: Browser) -> None:
    browser.open("/", "/i/hero.jpg", "/cover/1", "/cover/2")
    browser.think()


KINDS = (
    person("shopper", shopper, 0.37),
    person("returning", returning, 0.11),
    person("traveller", traveller, 0.13),
    person("office", office, 0.03),
    person("app", app, 0.035),
)
