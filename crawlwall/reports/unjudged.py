"""Traffic that could not be judged because the log does not show who sent it."""

from dataclasses import dataclass

from crawlwall.model.addresses import Shield
from crawlwall.model.summary import Summary
from crawlwall.reports.wording import percent

NOTICEABLE = 0.05


@dataclass(frozen=True)
class Remedy:
    logged: str
    """What the log shows in place of the visitor."""
    fix: str
    """One sentence. Backticks mark what to type."""
    nginx: str
    apache: str


_REAL_IP = "real_ip_header X-Forwarded-For;\nreal_ip_recursive on;"
_REMOTE_IP = "# Needs mod_remoteip, and %a for %h in LogFormat\nRemoteIPHeader X-Forwarded-For"

REMEDIES = {
    Shield.CDN: Remedy(
        "a CDN's address",
        "Have the server log the real client (nginx `real_ip_header`, Apache `RemoteIPHeader`), "
        "or, if the log already holds X-Forwarded-For, scan again with "
        "`--trusted-proxy cloudflare` (or your CDN's name or ranges).",
        f"# One line for each range your CDN publishes\nset_real_ip_from CDN_RANGE;\n{_REAL_IP}",
        f"{_REMOTE_IP}\n# One line for each range your CDN publishes\n"
        "RemoteIPTrustedProxy CDN_RANGE",
    ),
    Shield.PRIVATE: Remedy(
        "a private address",
        "If that is your load balancer or proxy, have the server log the real client (nginx "
        "`real_ip_header`, Apache `RemoteIPHeader`), or, if the log already holds "
        "X-Forwarded-For, scan again with `--trusted-proxy private`.",
        f"# Your load balancer's range\nset_real_ip_from 10.0.0.0/8;\n{_REAL_IP}",
        f"{_REMOTE_IP}\n# Your load balancer's range\nRemoteIPInternalProxy 10.0.0.0/8",
    ),
    Shield.PROXY: Remedy(
        "a trusted proxy's address",
        "These lines name no client behind the proxy, so have it send X-Forwarded-For, add that "
        "header to the log format, and check that `--trusted-proxy` covers only your proxies.",
        'log_format forwarded \'$remote_addr - $remote_user [$time_local] "$request" $status '
        '$body_bytes_sent "$http_referer" "$http_user_agent" "$http_x_forwarded_for"\';\n'
        "access_log /var/log/nginx/access.log forwarded;",
        r'LogFormat "%h %l %u %t \"%r\" %>s %b \"%{Referer}i\" \"%{User-Agent}i\" '
        r'\"%{X-Forwarded-For}i\"" forwarded'
        "\nCustomLog /var/log/apache2/access.log forwarded",
    ),
    Shield.NAME: Remedy(
        "a host name or socket",
        "Have the server log addresses: `HostnameLookups Off` in Apache, or "
        "`set_real_ip_from unix:` in an nginx that listens on a socket.",
        f"# Behind a proxy on a Unix socket\nset_real_ip_from unix:;\n{_REAL_IP}",
        "# Also use %a for %h in LogFormat\nHostnameLookups Off",
    ),
}
"""Search engines and exempt clients have none: they are spared on purpose."""


@dataclass(frozen=True)
class Unjudged:
    causes: dict[Shield, int]
    """Requests by cause, the largest first."""
    total: int
    """All kept and filtered requests."""

    @property
    def requests(self) -> int:
        return sum(self.causes.values())

    @property
    def share(self) -> float:
        return self.requests / self.total

    @property
    def noticeable(self) -> bool:
        return self.share >= NOTICEABLE

    @property
    def remedy(self) -> Remedy:
        """For the largest cause."""
        return REMEDIES[next(iter(self.causes))]

    @property
    def headline(self) -> str:
        return f"{percent(self.requests, self.total)} of requests could not be judged"

    @property
    def cause(self) -> str:
        mostly = " mostly" if len(self.causes) > 1 else ""
        return f"the log{mostly} shows {self.remedy.logged} in place of the visitor's address"

    @property
    def fix(self) -> str:
        return self.remedy.fix


def unjudged(summary: Summary) -> Unjudged | None:
    """None when no request hides its client."""
    counts = {cause: count for cause in REMEDIES if (count := summary.shielded.get(cause))}
    if not counts:
        return None
    largest_first = dict(sorted(counts.items(), key=lambda item: -item[1]))
    return Unjudged(largest_first, summary.kept + summary.filtered)
