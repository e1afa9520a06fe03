"""Cleaning and nginx, held to one file of cases.

A `client_key` of null is a proxy that named nobody. A `path` of null is a target that servers read
in different ways, which neither may exempt.
"""

import json
from pathlib import Path

import polars as pl

from crawlwall.cleaning.paths import has_one_path, path_of
from crawlwall.logs.addresses import network_key
from crawlwall.logs.client import clients
from tests.edge.redis_server import value

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_text("utf-8"))
CLIENTS, PATHS, PROXIES = VECTORS["clients"], VECTORS["paths"], VECTORS["trusted_proxies"]


def test_cleaning_derives_the_keys():
    cases = pl.DataFrame(CLIENTS)
    found = clients(cases["peer"], cases["forwarded"], PROXIES)

    assert [
        (None, []) if shield else (key, [network_key(key, *each) for each in VECTORS["prefixes"]])
        for _, key, shield in found.rows()
    ] == [(case["client_key"], case["networks"]) for case in CLIENTS]


def test_cleaning_derives_the_paths():
    targets = pl.Series([case["target"] for case in PATHS])
    found = zip(path_of(targets), has_one_path(targets), strict=True)

    assert [path if one else None for path, one in found] == [case["path"] for case in PATHS]


def test_nginx_derives_the_keys(redis, start):
    def keys(case):
        return [case["client_key"], *case["networks"]] if case["client_key"] else [None] * 3

    def key_refused(nginx, case, by_reference):
        forwarded = {"X-Forwarded-For": case["forwarded"]} if case["forwarded"] else {}
        reply = nginx.get(client=case["peer"], headers=forwarded)
        return reply.status == 403 and by_reference[reply.text.split()[-1]]

    redis.rebuild()
    nginx = start(redis)
    prefixes = dict(zip("46", zip(*VECTORS["prefixes"], strict=True), strict=True))
    for place, scope in enumerate(["client", "network", "network"]):
        wanted = [keys(case)[place] or False for case in CLIENTS]
        by_reference = {f"R{n}": key for n, key in enumerate({*filter(None, wanted), "10.0.0.1"})}
        entries = {f"shop {scope} {key}": value(reference=r) for r, key in by_reference.items()}
        redis.rebuild(entries, trusted_proxies=PROXIES, prefixes=prefixes)
        nginx.catch_up()

        assert [key_refused(nginx, case, by_reference) for case in CLIENTS] == wanted


def test_nginx_exempts_a_page_and_nothing_under_its_name(redis, start):
    exemptions = [{"path": VECTORS["exempt_path"]}]
    redis.rebuild({"shop client 198.51.100.7": value()}, exemptions=exemptions)
    nginx = start(redis)

    statuses = {case["target"]: nginx.get(case["target"], "198.51.100.7").status for case in PATHS}

    assert statuses == {case["target"]: 404 if case["exempt"] else 403 for case in PATHS}
