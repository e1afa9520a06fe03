"""What nginx must know of the rules, as the JSON in Redis."""

import json
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from crawlwall.decisions.protection import shields
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.model.durations import epoch_ms
from crawlwall.model.rule_set import Exemption, RuleSet, enabled


def edge_config(
    rules: RuleSet, trusted_proxies: Sequence[str], prefixes: Collection[tuple[int, int]] = ()
) -> str:
    """`prefixes` are the IP versions and lengths of networks that have decisions."""
    lengths = sorted({*prefixes, (4, rules.ipv4_network_prefix), (6, rules.ipv6_network_prefix)})
    config = {
        "sites": rules.site_names,
        "prefixes": {str(ip): [bits for v, bits in lengths if v == ip] for ip in (4, 6)},
        "trusted_proxies": proxy_ranges(trusted_proxies),
        "shielded": list(chain(*shields(rules).values())),
        "exemptions": [_exemption(entry) for entry in enabled(rules.exemptions)],
        "filters": [{"field": f.field, "pattern": f.pattern} for f in enabled(rules.filters)],
        "cookies": list(dict.fromkeys((*rules.session_cookies, *rules.user_cookies))),
    }
    return json.dumps(_filled(config), separators=(",", ":"))


def _exemption(entry: Exemption) -> dict[str, Any]:
    # An expiry in 1970 must not count as none.
    expires = entry.expires and max(epoch_ms(entry.expires), 1)
    matching = {"ranges": entry.ranges, "path": entry.path, "header": entry.header}
    return _filled(
        matching | {"sha256": entry.secret_sha256, "sites": entry.sites, "expires": expires}
    )


def _filled(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
