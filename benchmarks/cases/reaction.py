"""From the request that crosses a limit to the first refusal, with the whole stack up."""

import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from statistics import median, quantiles

from benchmarks.background import people_on_site
from benchmarks.bench import CRAWLWALL, Bench
from benchmarks.stack import new_home
from benchmarks.table import Figure
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.files import load_preset
from crawlwall.settings import Settings
from crawlwall_cli.demo.connection import connect
from crawlwall_cli.simulator.site import HOST

OTHER_TRAFFIC = 1000
_WARM_UP_SECONDS = 30
_BETWEEN_CRAWLERS = 2.9
"""No multiple of the batch interval, so that crossings fall on every part of it."""
_BETWEEN_REQUESTS = 0.05
_GIVE_UP_SECONDS = 60


def run(bench: Bench) -> Iterator[Figure]:
    """At full size over six minutes, so that a scheduled ingest and detection fall within it."""
    crawlers = max(bench.lines // 80_000, 10)
    with new_home(bench, demo_rate=0) as (settings, variables):
        environment = bench.environment | variables
        try:
            up = subprocess.run(
                [CRAWLWALL, "up", "--demo"], env=environment, capture_output=True, text=True
            )
            if up.returncode:
                raise CrawlwallError(up.stderr)
            with people_on_site(settings, OTHER_TRAFFIC) as load, ThreadPoolExecutor(40) as pool:
                time.sleep(_WARM_UP_SECONDS)
                crawls = []
                for n in range(crawlers):
                    crawls.append(pool.submit(_crawl, settings, f"198.18.{n >> 8}.{n & 255}"))
                    time.sleep(_BETWEEN_CRAWLERS)
                delays = [crawl.result() for crawl in crawls]
        finally:
            subprocess.run([CRAWLWALL, "down"], env=environment, capture_output=True)
    p95 = quantiles(delays, n=20, method="inclusive")[-1]
    yield Figure("reaction: other traffic", load.rate, "requests/s")
    yield Figure("reaction: people's requests refused", load.refused, "requests", at_most=0)
    yield Figure(f"reaction: median of {crawlers} crawlers", median(delays), "s")
    yield Figure("reaction: 95th percentile", p95, "s", at_most=5)
    yield Figure("reaction: slowest", max(delays), "s")


def _crawl(settings: Settings, client: str) -> float:
    """Different pages without a referer, until one is refused."""
    limit = load_preset("web").policies[0].rules[0].limit
    headers = {"Host": HOST, "X-Forwarded-For": client, "User-Agent": "Mozilla/5.0"}
    crossed = float("inf")
    with closing(connect(settings, _GIVE_UP_SECONDS)) as site:
        for page in count(1):
            if page == limit + 1:
                crossed = time.monotonic()
            site.request("GET", f"/?page={page}", headers=headers)
            answer = site.getresponse()
            answer.read()
            delay = time.monotonic() - crossed
            if answer.status == 429 and delay > 0:
                return delay
            if answer.status != 200 or delay > _GIVE_UP_SECONDS:
                break
            time.sleep(_BETWEEN_REQUESTS)
    raise CrawlwallError(f"{client} got status {answer.status} for request {page}")
