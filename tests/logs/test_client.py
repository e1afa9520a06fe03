import random
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import pytest

from crawlwall.logs.addresses import network_key
from crawlwall.logs.known_ranges import proxy_ranges
from tests.rows import CLIENT, column, combined, parsed


def random_addresses(count):
    rng = random.Random(3)
    groups = [0, 0, 0, 1, 0x10, 0xDB8, 0x2001, 0xFFFF]
    sixes = (":".join(f"{rng.choice(groups):x}" for _ in range(8)) for _ in range(count))
    fours = (IPv4Address(rng.getrandbits(32) & 0xC1FF0FFF) for _ in range(count))
    return [a for a in map(IPv6Address, sixes) if not a.ipv4_mapped] + list(fours)


def clients(peers, **options):
    return parsed([combined(client=peer) for peer in peers], **options)


def test_every_spelling_of_an_address_is_one_client():
    cases = {
        "::ffff:198.51.100.7": "198.51.100.7",
        "::FFFF:c633:6407": "198.51.100.7",
        "0:0:0:0:0:ffff:c633:6407": "198.51.100.7",
        "198.51.100.7:8080": "198.51.100.7",
        "2001:DB8:0::1": "2001:db8::1",
        "[2001:db8::1]:443": "2001:db8::1",
        "[fe80::1%eth0]": "fe80::1",
        "::1%0": "::1",
        "64:ff9b::198.51.100.7": "64:ff9b::c633:6407",
        "a,b,198.51.100.7": "198.51.100.7",
        "Crawl-1.Example": "crawl-1.example",
        "unix:": "unix:",
        **dict.fromkeys(["1::2::3", "1:2:3", "1:2:3:4:5:6:7:8:9", "12345::", "1.2.3", "01.2.3.4"]),
    }
    for address in random_addresses(400):
        cases |= dict.fromkeys((address.exploded.upper(), str(address)), str(address))

    assert dict(zip(cases, column(clients(cases), "client"), strict=True)) == cases


@pytest.mark.parametrize(("v4", "v6"), [(24, 48), (16, 32), (19, 21), (32, 64), (8, 61)])
def test_keys_are_the_address_or_its_64_and_its_block(v4, v6):
    addresses = random_addresses(200)

    rows = clients(addresses)

    for address, row in zip(addresses, rows, strict=True):
        own = str(address if address.version == 4 else ip_network((address, 64), strict=False))
        block = ip_network((address, v4 if address.version == 4 else v6), strict=False)
        assert (row["client_key"], network_key(row["client_key"], v4, v6)) == (own, str(block))


def test_ranges_hold_exactly_their_addresses():
    rng = random.Random(5)
    ranges = [
        ip_network((address, rng.randint(7, address.max_prefixlen)), strict=False)
        for address in rng.sample(random_addresses(500), 80)
    ]
    edges = [int(r[at]) + step for r in ranges for at in (0, -1) for step in (-1, 0, 1)]
    kinds = [type(r[0]) for r in ranges for _ in range(6)]
    addresses = [kind(n % 2 ** kind(0).max_prefixlen) for kind, n in zip(kinds, edges, strict=True)]

    rows = clients(addresses, trusted_proxies=list(map(str, ranges)))

    for row in rows:
        inside = any(ip_address(row["client"]) in r for r in ranges)
        assert row["shield"] in ("private", "cdn") or (row["shield"] == "proxy") == inside


def test_some_addresses_are_never_decided_on():
    cases = {
        "10.1.2.3": "private",
        "::ffff:192.168.0.1": "private",
        "::1": "private",
        "fd00::1": "private",
        "172.71.172.86": "cdn",
        "2606:4700::1": "cdn",
        "66.249.66.1": "search_engine",
        "198.51.100.1": "proxy",
        "host.example": "name",
        "172.32.0.1": None,
        CLIENT: None,
    }

    rows = clients(cases, trusted_proxies=["198.51.100.0/24"])

    assert dict(zip(cases, column(rows, "shield"), strict=True)) == cases


def test_a_forwarded_header_is_believed_only_from_trusted_proxies_and_from_the_right():
    victim = "198.51.100.1"
    cases = {
        (CLIENT, victim): CLIENT,
        ("10.0.0.1", CLIENT): CLIENT,
        ("10.0.0.1", f"{victim}, {CLIENT}"): CLIENT,
        ("10.0.0.1", f"{victim},{CLIENT}:51234 , 172.71.0.1, 10.0.0.2"): CLIENT,
        ("10.0.0.1", f"{'x, ' * 500}{CLIENT}"): CLIENT,
        ("10.0.0.1", "[2001:DB8:0::1]:443"): "2001:db8::1",
        ("::ffff:10.0.0.1", f"{CLIENT}, unknown, "): CLIENT,
        ("10.0.0.1", ",,169.254.1.2"): "169.254.1.2",
        ("10.0.0.1", "unknown"): "10.0.0.1",
        ("10.0.0.1", "-"): "10.0.0.1",
        ("10.0.0.1", "10.0.0.2"): "10.0.0.1",
    }
    lines = [f'{combined(client=peer)} "{chain}"' for peer, chain in cases]

    trusting = parsed(lines, trusted_proxies=proxy_ranges(["10.0.0.0/8", "cloudflare"]))
    by_default = parsed(lines)

    assert dict(zip(cases, column(trusting, "client"), strict=True)) == cases
    assert column(by_default, "client") == [CLIENT] + ["10.0.0.1"] * 10
