"""User agents of spring 2026."""

_CHROME = "Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0 {}Safari/537.36"
_FIREFOX = "Mozilla/5.0 ({0}; rv:{1}.0) Gecko/20100101 Firefox/{1}.0"
_SAFARI = "Mozilla/5.0 ({}) AppleWebKit/605.1.15 (KHTML, like Gecko) Version/26.{} {}"
_WINDOWS = "Windows NT 10.0; Win64; x64"
_MAC = "Macintosh; Intel Mac OS X 10_15_7"
_IPHONE = "iPhone; CPU iPhone OS 18_7 like Mac OS X"


def _browsers(behind: int) -> list[str]:
    """Each agent as often as it is common, some releases behind the newest."""
    chrome, firefox, safari = 145 - behind, 148 - behind, 3 - behind
    return [
        *[_CHROME.format(_WINDOWS, chrome, "")] * 7,
        *[_CHROME.format("Linux; Android 10; K", chrome, "Mobile ")] * 5,
        *[_SAFARI.format(_IPHONE, safari, "Mobile/15E148 Safari/604.1")] * 2,
        *[_FIREFOX.format(_WINDOWS, firefox)] * 2,
        _FIREFOX.format("X11; Linux x86_64", firefox),
        _CHROME.format(_MAC, chrome, ""),
        _CHROME.format(_WINDOWS, chrome, "") + f" Edg/{chrome}.0.0.0",
        _SAFARI.format(_MAC, safari, "Safari/605.1.15"),
    ]


BROWSERS = tuple(agent for behind in (0, 0, 0, 0, 1, 1, 2, 3) for agent in _browsers(behind))
COMMONEST = BROWSERS[0]
APPS = ("Air/7.4.1 CFNetwork/3860.400.51 Darwin/25.3.0", "Air/7.4.0 (Android 16)", "okhttp/5.1.0")
SCRIPTS = ("python-requests/2.32.5", "Go-http-client/1.1", "okhttp/5.1.0", "curl/8.14.1")
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"
FEED_READERS = ("NetNewsWire (RSS Reader; https://netnewswire.com/)", "FreshRSS/1.28.1 (Linux)")
GIT = "git/2.53.0"
MONITOR = "Mozilla/5.0 (compatible; UptimeCheck/3.1; +https://uptime.example/)"
