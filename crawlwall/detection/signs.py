"""What one request shows about its sender, without any knowledge of the site."""

import polars as pl
from polars import Expr, col

_NOT_A_PAGE = (
    r"(?i)/(?:api|apis|ajax|graphql|rest|rpc|wp-json|v[0-9]|feeds?|rss|atom|\.well-known"
    r"|img|images?|thumbs?|thumbnails?|avatars?|covers?|icons?|tiles?|static|assets)(?:/|$)"
    r"|(?:\.(?:json|xml|rss|atom|ics|txt|pdf|zip|gz|docx?|xlsx?|csv|epub)|ajax\.php)$"
)
_SEARCH_ENGINE = (
    r"^https?://(?:[a-z]+\.){0,2}(?:google|bing|duckduckgo|yahoo|baidu|yandex|naver)\.[a-z.]+/"
)
_IMPOSSIBLE_AGENT = r"^Mozilla/[0-9.]+$|MSIE [1-6]\..{0,40}Windows NT (?:6\.[1-3]|10)"

_AGENT, _HEADERS = col("user_agent"), col("browser_headers")


def looks_like_a_page() -> Expr:
    """Not an asset, a form's POST, a call to an API, a feed, a download, a redirect, a prefetch,
    or a part of another site's page."""
    prefetched = ~col("direct") & (_sends("sec-purpose") | _has(col("target"), "_rsc="))
    embedded = _sends("sec-fetch-site", "cross-site") & ~_sends("sec-fetch-dest", "document")
    return ~(
        col("filtered")
        | _known(~col("method").is_in(("GET", "HEAD")))
        | _known(col("status").is_in((206, 301, 302, 303, 307, 308)))
        | _known(~_has(col("response_type"), "html"))
        | col("path").str.contains(_NOT_A_PAGE).fill_null(True)
        | _known(prefetched | embedded)
    )


def claims_a_browser() -> Expr:
    """Programs that no list knows call themselves compatible, or say where to find their makers."""
    program = _says("http") | _says("@") | (_says("compatible") & ~_says("MSIE"))
    named = (_AGENT.str.starts_with("Mozilla/") | _AGENT.str.starts_with("Opera/")) & ~program
    return ~col("filtered") & _known(named)


def is_impossible() -> Expr:
    """No browser has this agent, speaks HTTP/1.0, or asks for a HEAD without a page's script."""
    chrome, firefox, safari = _says("Chrome/"), _says("Firefox/"), _says("Safari/")
    modern = _AGENT.str.starts_with("Mozilla/5.0 (")
    return _known(
        (chrome & (firefox | ~_says("AppleWebKit/") | ~safari))
        | (firefox & ~_says("Gecko"))
        | ((chrome | firefox) & ~modern)
        | pl.when(~modern | _says("MSIE")).then(_AGENT).str.contains(_IMPOSSIBLE_AGENT)
        | ((chrome | firefox | safari) & (col("protocol") == "HTTP/1.0"))
        | ((col("method") == "HEAD") & col("direct"))
    )


def is_inconsistent() -> Expr:
    """Of a page in a browser's name: the collector saw headers that this browser does not send."""
    chrome, firefox = _version("Chrome/"), _version("Firefox/")
    secure = _sends("scheme", "https")
    hinted = _HEADERS.str.extract(r'Chromium\\";v=\\"([0-9]{1,4})').cast(pl.Int32)
    return _known(
        ~_sends("upgrade")
        & (
            ~_sends("accept-language")
            | (secure & ((chrome >= 80) | (firefox >= 90)) & ~_sends("sec-fetch-mode"))
            | (firefox.is_not_null() & _sends("sec-ch-ua"))
            | (hinted != chrome)
        )
    )


def is_trapped() -> Expr:
    """Another site's page, or a picture that a user posted, can make anyone ask for a trap."""
    own = col("direct") | (_referring_host(col("trap")) == pl.coalesce("host", "site"))
    made_to = (
        _sends("sec-fetch-site", "cross-site")
        | _sends("sec-purpose")
        | (_sends("sec-fetch-dest") & ~_sends("sec-fetch-dest", "document"))
    )
    return _known(col("trap") & own) & ~_known(made_to)


def is_from_a_search() -> Expr:
    return _known(col("referer").str.contains(_SEARCH_ENGINE))


def may_be_cross_site() -> Expr:
    """In a log without hosts, by a referer without a path: browsers cut it off for other sites."""
    bare = col("referer").str.contains("^https?://[^/]*/?$")
    foreign = _referring_host(col("host").is_not_null()) != col("host")
    said = pl.when(_sends("sec-fetch-site")).then(_sends("sec-fetch-site", "cross-site"))
    return _known(pl.coalesce(said, foreign, bare))


def _referring_host(wanted: Expr) -> Expr:
    return pl.when(wanted).then("referer").str.extract("^(?:[^/]*/){0,2}([^/:]*)")


def without_cache_busters() -> Expr:
    target = col("target")
    with_query = pl.when(_has(target, "?")).then(target)
    return with_query.str.replace_all("=(?:0[.])?[0-9]{10,}", "=").fill_null(target)


def shape(path: Expr) -> Expr:
    """A kind of URL: its path, with `#` for each segment that has a digit."""
    return path.str.head(200).str.replace_all("/[^/0-9]*[0-9][^/]*", "/#")


def _sends(header: str, value: str | None = None) -> Expr:
    """A quote inside a value is escaped, so no value can pass for a name."""
    return _has(_HEADERS, f'"{header}":' + (f'"{value}"' if value else ""))


def _version(product: str) -> Expr:
    agent = pl.when(_HEADERS.is_not_null()).then(_AGENT)
    return agent.str.extract(f"{product}([^.]*)").cast(pl.Int32, strict=False)


def _says(part: str) -> Expr:
    return _has(_AGENT, part)


def _has(text: Expr, part: str) -> Expr:
    return text.str.contains(part, literal=True)


def _known(condition: Expr) -> Expr:
    return condition.fill_null(False)
