"""What a browser sends when a person uses the site."""

from crawlwall_cli.simulator import agents, site
from crawlwall_cli.simulator.visit import Visit

_CAME_FROM = ("", "", "https://www.google.com/", "https://www.bing.com/", "https://m.baidu.com/")


class Browser:
    def __init__(self, visit: Visit, client: str, *, returning: bool) -> None:
        self.visit = visit
        self._returning = returning
        self._has_static = returning
        visit.client = client
        visit.user_agent = visit.random.choice(agents.BROWSERS)
        visit.protocol = "HTTP/2.0" if visit.chance(0.9) else "HTTP/1.1"
        if not returning:
            visit.referer = visit.random.choice(_CAME_FROM)
        elif visit.chance(0.5):
            visit.new_session()
            visit.cookie += f"; userId4logCookie={site.any_phone(visit.random)}"

    def open(self, target: str, *images: str, status: int = 200) -> None:
        """Load a page, then whatever it shows that is not in the cache."""
        visit = self.visit
        visit.send(target, visit.page_size(), status)
        visit.referer = site.ORIGIN + target
        if not visit.cookie:
            visit.new_session()
        visit.wait(0.06, 0.4)
        if not self._has_static:
            self._has_static = True
            for path, size in site.STATIC:
                self.load(path, size)
        for path in images:
            if not self._returning or visit.chance(0.3):
                self.load(path, visit.between(4_000, 95_000))
            elif visit.chance(0.2):
                self.load(path, 0, 304)

    def item(self, section: str, item: int) -> None:
        self.open(f"/{section}/{item}", f"/i/{item}.jpg", f"/i/{item}b.webp")

    def load(self, path: str, size: int, status: int = 200) -> None:
        self.visit.send(path, size, status)
        self.visit.time_ms += 1 + size % 37

    def post(self, target: str, body: str) -> None:
        self.visit.send(target, self.visit.between(900, 9_000), method="POST", body=body)

    def redirect(self, target: str) -> None:
        self.visit.send(target, 162, 301)
        self.visit.wait(0.03, 0.2)

    def think(self) -> None:
        """Mostly 5 to 40 seconds, and now and then minutes."""
        self.visit.time_ms += 1200 + int(1000 * self.visit.random.lognormvariate(2.6, 1.0))
