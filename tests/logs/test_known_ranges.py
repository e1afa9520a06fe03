import gzip
from importlib.resources import files
from ipaddress import collapse_addresses, ip_address, ip_network
from itertools import chain, pairwise

import pytest

from crawlwall.logs.known_ranges import PRIVATE, cdn_ranges, proxy_ranges, search_engine_ranges
from crawlwall.model.errors import UsageError

PUBLISHED = cdn_ranges() | search_engine_ranges()


def share_inside(addresses, ranges):
    networks = [ip_network(text) for text in ranges]
    inside = {a for a in set(addresses) if any(ip_address(a) in n for n in networks)}
    return sum(address in inside for address in addresses) / len(addresses)


def clients(path, naming=""):
    with gzip.open(path, "rt", errors="replace") as log:
        return [line.split(" ", 1)[0] for line in log if naming in line]


def test_every_file_is_used_and_names_its_publisher():
    saved = {file.name: file.read_text() for file in (files("crawlwall.logs") / "ranges").iterdir()}
    assert set(saved) == {f"{name}.txt" for name in PUBLISHED}
    assert all("# https://" in text for text in saved.values())


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_list_is_canonical_collapsed_and_public(name):
    networks = [ip_network(text) for text in PUBLISHED[name]]
    collapsed = (collapse_addresses(n for n in networks if n.version == v) for v in (4, 6))
    assert PUBLISHED[name] == tuple(map(str, chain(*collapsed)))
    assert all(network.is_global for network in networks)


def test_no_address_is_in_two_lists():
    networks = map(ip_network, chain(PRIVATE, *PUBLISHED.values()))
    ordered = sorted(networks, key=lambda network: (network.version, network))
    assert not [(a, b) for a, b in pairwise(ordered) if a.overlaps(b)]


def test_private_covers_local_networks_but_not_documentation_or_reserved_ranges():
    local = ["10.1.2.3", "172.31.0.1", "192.168.0.1", "127.0.0.1", "169.254.0.9", "100.64.0.1"]
    assert share_inside([*local, "0.0.0.0", "::", "::1", "fd00::1", "fe80::1"], PRIVATE) == 1
    others = ["203.0.113.7", "198.51.100.7", "192.0.2.1", "2001:db8::1", "240.0.0.1", "172.32.0.1"]
    assert share_inside(others, PRIVATE) == 0


def test_googles_user_triggered_fetchers_are_not_search_engines():
    fetchers = ["107.178.192.1", "34.116.16.1", "35.187.128.1", "2600:1900:0:10::1"]
    assert share_inside(fetchers, chain(*search_engine_ranges().values())) == 0


def test_proxies_are_named_in_any_case_and_listed_with_commas():
    given = ["CloudFlare, 192.0.2.1,", "PRIVATE", "2001:DB8:0::/32", "10.0.0.0/8"]
    expected = (*cdn_ranges()["cloudflare"], "192.0.2.1/32", *PRIVATE, "2001:db8::/32")
    assert proxy_ranges(given) == expected


@pytest.mark.parametrize("value", ["cloudflair", "googlebot", "10.0.0.0/33", "10.1.2.3/8"])
def test_a_wrong_proxy_is_refused_with_the_choices(value):
    with pytest.raises(UsageError, match=f"{value}.*private, akamai.*cloudflare"):
        proxy_ranges([value])


def test_cloudflare_is_recognised_in_a_real_log(public_data):
    addresses = clients(public_data / "logs/behind-cdn-2025.log.gz")
    assert share_inside(addresses, PUBLISHED["cloudflare"]) == pytest.approx(0.70, abs=0.01)


@pytest.mark.parametrize(("name", "agent"), [("googlebot", "Googlebot/"), ("bingbot", "bingbot/")])
def test_search_engines_are_recognised_in_a_real_log(public_data, name, agent):
    addresses = clients(public_data / "logs/blogs-2016.log.gz", agent)
    assert share_inside(addresses, PUBLISHED[name]) > 0.9
