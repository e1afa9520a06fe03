import hashlib
import json
import random
from ipaddress import ip_address, ip_network

from crawlwall.logs.formats import json_lines
from crawlwall.model.rule_set import RuleSet
from tests.rows import CLIENT, START, at, cleaned, column, combined


def exemptions(*entries, **more):
    named = [{"name": f"e{n}", "reason": "a partner", **entry} for n, entry in enumerate(entries)]
    return RuleSet(exemptions=named, **more)


def test_listed_ranges_hold_exactly_their_addresses_even_when_they_overlap():
    rng = random.Random(2)

    def some_range():
        base, bits = rng.choice([("198.51.0.0", 32), ("2001:db8::", 128)])
        free = rng.choice([4, 9, 17, bits - 30])
        address = ip_address(base) + rng.getrandbits(free)
        return ip_network((address, bits - rng.randrange(free - 1)), strict=False)

    exempt, known = (
        [some_range() for _ in range(40)] + [ip_network("24.0.0.0/7")],
        [some_range() for _ in range(40)],
    )
    addresses = [r[end] + step for r in exempt + known for end in (0, -1) for step in (-1, 0, 1)]
    rules = exemptions(
        {"ranges": list(map(str, exempt))},
        known_offenders=[{"name": "known", "ranges": list(map(str, known))}],
    )

    rows = cleaned([combined(client=address) for address in addresses], rules)

    assert [row["shield"] == "exempt" for row in rows] == [
        any(a in r for r in exempt) for a in addresses
    ]
    assert column(rows, "known_offender") == [any(a in r for r in known) for a in addresses]


def test_an_exemption_ends_at_its_expiry_and_keeps_to_its_sites():
    rules = exemptions(
        {"ranges": [CLIENT], "expires": at(10)},
        {"path": "/pay/callback", "sites": ["shop"]},
        {"ranges": ["198.51.100.0/24"], "sites": ["blog.example"]},
        {"ranges": ["192.0.2.0/24"], "enabled": False},
        sites=[{"name": "shop", "hosts": ["shop.example", "www.shop.example"]}],
    )
    cases = {
        "shop.example " + combined(second=9): "exempt",
        "shop.example " + combined(second=10): None,
        "www.shop.example " + combined("/pay/callback?id=1", second=10): "exempt",
        "shop.example " + combined("/pay/callback/../../search", second=10): None,
        "blog.example " + combined("/pay/callback", second=10): None,
        "blog.example " + combined(client="198.51.100.1"): "exempt",
        "shop.example " + combined(client="198.51.100.1"): None,
        "shop.example " + combined(client="192.0.2.1"): None,
    }

    assert column(cleaned(list(cases), rules), "shield") == list(cases.values())


def test_a_partners_header_exempts_only_with_its_secret_which_is_not_stored():
    digest = hashlib.sha256(b"open sesame").hexdigest()
    rules = exemptions({"header": "X-Partner-Key", "secret_sha256": digest})
    event = {
        "time_iso8601": START.isoformat(),
        "remote_addr": CLIENT,
        "request": "GET / HTTP/1.1",
        "status": 200,
    }
    lines = [
        json.dumps(event | {"http_x_partner_key": sent}) for sent in ("open sesame", digest, "")
    ]

    rows = cleaned(lines, rules, json_lines.recognise(lines, None)[0])

    assert column(rows, "shield") == ["exempt", None, None]
    assert "sesame" not in str(rows)
