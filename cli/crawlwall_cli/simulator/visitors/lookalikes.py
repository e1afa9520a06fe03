"""People whose browsing has one of a crawler's marks: speed, breadth, or nothing but pages."""

from crawlwall_cli.simulator import agents, site
from crawlwall_cli.simulator.visit import Visit
from crawlwall_cli.simulator.visitors.browser import Browser
from crawlwall_cli.simulator.visitors.people import browse, person


def native_app(visit: Visit) -> None:
    """Each screen is up to 60 API calls in about 8 s. It has no referer, pages or assets."""
    visit.client = visit.addresses.visitor()
    visit.user_agent = visit.random.choice(agents.APPS)
    visit.protocol = "HTTP/2.0"
    for _ in range(visit.heavy_tailed(3, most=8)):
        first = site.popular_item(visit.random)
        for item in range(first, first + visit.between(15, 60)):
            visit.send(f"/api/price/{item}", visit.between(200, 900))
            visit.wait(0.02, 0.24)
        visit.pause(20)


def polling(visit: Visit) -> None:
    """Leaves a page open that asks for a price on a timer, with the time as a cache-buster."""
    item = site.popular_item(visit.random)
    _arrive(visit).item(visit.random.choice(site.SECTIONS), item)
    period = visit.random.choice((2, 5, 10, 30))
    for _ in range(visit.heavy_tailed(200, most=900)):
        visit.wait(period - 0.01, period + 0.01)
        visit.send(f"/api/price/{item}?_={visit.time_ms}", 212)


def gallery(visit: Visit) -> None:
    """Scrolls through images that have no extension and load as they come into view."""
    browser = Browser(visit, visit.addresses.visitor(), returning=False)
    browser.open(f"/{visit.random.choice(site.SECTIONS)}?view=gallery")
    first = visit.between(1, 2000)
    for row in range(visit.heavy_tailed(25, most=80)):
        for number in range(first + row * 6, first + row * 6 + 6):
            browser.load(f"/cover/{number}", visit.between(4_000, 95_000))
        visit.pause(1.5)


def cached(visit: Visit) -> None:
    """A regular who has every asset cached, and goes back and forth between lists and items."""
    browser = Browser(visit, visit.addresses.visitor(), returning=True)
    _compare(browser, visit.heavy_tailed(15, most=70), images=False)


def no_referer(visit: Visit) -> None:
    """Has turned referers off."""
    _compare(_arrive(visit), visit.heavy_tailed(12, most=60), images=True)
    visit.requests = [request._replace(referer="") for request in visit.requests]


def tabs(visit: Visit) -> None:
    """Opens many of a list's links in new tabs, reads them, and may do the next list too."""
    browser, section = _arrive(visit), visit.random.choice(site.SECTIONS)
    for page in range(1, 1 + visit.heavy_tailed(2, most=3)):
        browser.open(f"/{section}?p={page}")
        listing, opened = visit.referer, visit.between(10, 30)
        browser.think()
        for item in visit.random.sample(range(page * 200, page * 200 + 200), opened):
            browser.item(section, item)
            visit.referer = listing
            visit.pause(0.8)
        visit.pause(opened * 12)


def slideshow(visit: Visit) -> None:
    """Clicks quickly through slides, each a page with one new picture."""
    browser, item = _arrive(visit), site.popular_item(visit.random)
    for slide in range(1, visit.between(40, 120)):
        browser.open(f"/tour/{item}?slide={slide}")
        browser.load(f"/i/{item * 200 + slide}.jpg", visit.between(40_000, 195_000))
        visit.pause(1.8)


def prefetching(visit: Visit) -> None:
    """Each page fetches the links in view, and the one that is then clicked needs only images."""
    browser, section = _arrive(visit), visit.random.choice(site.SECTIONS)
    browser.open(f"/{section}?p=1")
    for _ in range(visit.heavy_tailed(6, most=15)):
        items = [site.popular_item(visit.random) for _ in range(visit.between(4, 12))]
        for item in items:
            browser.load(f"/{section}/{item}", visit.page_size())
        browser.think()
        visit.referer = f"{site.ORIGIN}/{section}/{items[0]}"
        browser.load(f"/i/{items[0]}.jpg", visit.between(4_000, 95_000))


def same_agent(visit: Visit) -> None:
    """Has the user agent that the `steady` crawler copies."""
    browser = _arrive(visit)
    visit.user_agent = agents.COMMONEST
    browse(browser)


def _arrive(visit: Visit) -> Browser:
    return Browser(visit, visit.addresses.visitor(), returning=visit.chance(0.4))


def _compare(browser: Browser, items: int, *, images: bool) -> None:
    visit = browser.visit
    section, listing = visit.random.choice(site.SECTIONS), ""
    for _ in range(items):
        if not listing or visit.chance(0.3):
            browser.open(f"/{section}?p={visit.between(1, 6)}")
            listing = visit.referer
            visit.pause(6)
        item = site.popular_item(visit.random)
        if images:
            browser.item(section, item)
        else:
            browser.open(f"/{section}/{item}")
        browser.think()
        if visit.chance(0.7):
            visit.referer = listing  # The back button sends no request.


KINDS = (
    person("native-app", native_app, 0.008, in_browser=False),
    person("polling", polling, 0.008),
    person("gallery", gallery, 0.008),
    person("cached", cached, 0.003),
    person("no-referer", no_referer, 0.004),
    person("tabs", tabs, 0.005),
    person("slideshow", slideshow, 0.006),
    person("prefetching", prefetching, 0.004),
    person("same-agent", same_agent, 0.005),
)
