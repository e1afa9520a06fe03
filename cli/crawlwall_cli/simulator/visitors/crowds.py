"""People who look like one crawler together: behind one address, or sent by the same cause."""

from collections.abc import Iterator

from crawlwall_cli.simulator import agents, site
from crawlwall_cli.simulator.visit import Visit
from crawlwall_cli.simulator.visitors.browser import Browser
from crawlwall_cli.simulator.visitors.people import browse, errand, person

_STRANGER = "https://forum.example/"
_MAIL = ("", "", "", "https://mail.google.com/", "android-app://com.google.android.gm/")
_PHONES = [agent for agent in agents.BROWSERS if "Mobile" in agent]
_APPLES = [agent for agent in agents.BROWSERS if "Version/" in agent]


def carrier_nat(visit: Visit) -> None:
    """Phones that share one address of their carrier."""
    _share(visit, [visit.addresses.ipv4()], _PHONES)


def privacy_relay(visit: Visit) -> None:
    """Safari's users, from a few addresses in one /24 or /64."""
    if visit.chance(0.5):
        exits = visit.addresses.neighbours(6)
    else:
        subnet = visit.addresses.ipv6_subnet()
        exits = [visit.addresses.within(subnet) for _ in range(6)]
    _share(visit, exits, _APPLES)


def newsletter(visit: Visit) -> None:
    """Readers follow a mail's few links within minutes, and most leave at once."""
    offers = [site.popular_item(visit.random) for _ in range(4)]
    for _ in _crowd(visit, 60, minutes=4):
        browser = Browser(visit, visit.addresses.visitor(), returning=visit.chance(0.7))
        visit.referer, item = visit.random.choice(_MAIL), visit.random.choice(offers)
        tracking = f"utm_source=newsletter&reader={visit.random.getrandbits(32):x}"
        browser.open(f"/tour/{item}?{tracking}", f"/i/{item}.jpg", f"/i/{item}b.webp")
        if visit.chance(0.25):
            browser.think()
            browse(browser)


def trap_victim(visit: Visit) -> None:
    """Reads a stranger's page that shows a trap link as an image. Some then come to the site."""
    referer = visit.random.choice((_STRANGER, _STRANGER, ""))
    for _ in _crowd(visit, 10, minutes=10):
        browser = Browser(visit, visit.addresses.visitor(), returning=visit.chance(0.5))
        came_from, visit.referer = visit.referer, referer
        browser.load(f"{site.TRAP}offers", 153, 404)
        browser.think()
        visit.referer = came_from
        browse(browser)


def critical_victim(visit: Visit) -> None:
    """Reads a stranger's page whose script posts a search or a sign-in, again and again."""
    for _ in _crowd(visit, 4, minutes=10):
        browser = Browser(visit, visit.addresses.visitor(), returning=visit.chance(0.5))
        came_from, visit.referer = visit.referer, _STRANGER
        target = visit.random.choice((site.DOMESTIC_QUERY, site.SIGN_IN))
        for _ in range(visit.heavy_tailed(25, most=120)):
            browser.post(target, site.any_trip(visit.random, visit.time_ms).form())
            visit.wait(0.95, 1.05)
        browser.think()
        visit.referer = came_from
        browse(browser)


def _share(visit: Visit, addresses: list[str], user_agents: list[str]) -> None:
    for _ in _crowd(visit, 20, minutes=15):
        browser = Browser(visit, visit.random.choice(addresses), returning=visit.chance(0.5))
        visit.user_agent = visit.random.choice(user_agents)
        errand(browser)


def _crowd(visit: Visit, fewest: int, minutes: float) -> Iterator[None]:
    """Sets the visit up for each person in turn. They come `minutes` after its start on average."""
    start = visit.time_ms
    for _ in range(visit.length(fewest)):
        visit.time_ms = start + round(60_000 * minutes * visit.random.expovariate(1))
        visit.referer = visit.cookie = ""
        yield


KINDS = (
    person("carrier-nat", carrier_nat, 0.012),
    person("privacy-relay", privacy_relay, 0.012),
    person("newsletter", newsletter, 0.018),
    person("trap-victim", trap_victim, 0.005),
    person("critical-victim", critical_victim, 0.005),
)
