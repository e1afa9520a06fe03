"""A small site's log, with browsers and one declared crawler."""

from tests.rows import combined

ORIGIN = "https://a.example"
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
CRAWLER = "Mozilla/5.0 (compatible; ExampleBot/2.0; +https://bot.example/)"
LINKS = [("/", "/a"), ("/", "/b"), ("/a", "/a/1"), ("/b", "/b/1"), ("/a", "/b/1"), ("/a/1", "/b/1")]


def visit(client, second=0, agent=FIREFOX):
    def get(target, referer):
        return combined(target, client=client, second=second, referer=referer, agent=agent)

    return [
        get("/", "-"),
        get("/site.css", f"{ORIGIN}/"),
        *(get(page, ORIGIN + source) for source, page in LINKS),
        get("/unlinked", "-"),
    ]


def site_log():
    for day in range(8):
        second = day * 86_400
        yield from visit(f"24.{day}.0.1", second)
        for target in ("/robots.txt", "/a"):
            yield combined(target, client=f"36.1.2.{1 + day % 2}", second=second, agent=CRAWLER)
