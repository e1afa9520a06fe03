import json
from types import SimpleNamespace

import pytest

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings
from crawlwall_console.connections import REDIS, connections
from crawlwall_console.server_settings import server_settings


def test_the_console_has_the_live_jobs_settings_from_the_connections_alone(tmp_path):
    theirs = Settings(home=tmp_path, trusted_proxies=("cloudflare",), breaker_floor=3)
    blank = dict.fromkeys(("host", "port", "login", "password", "schema"))
    found = {
        name: SimpleNamespace(**blank | fields, extra_dejson=json.loads(fields.get("extra", "{}")))
        for name, fields in connections(theirs).items()
    }
    ours = server_settings(found.get)
    assert (ours.database_url(), ours.redis_address()) == (
        theirs.database_url(),
        theirs.redis_address(),
    )
    assert (ours.trusted_proxies, ours.breaker_floor) == (("cloudflare",), 3)
    del found[REDIS]
    with pytest.raises(CrawlwallError, match=f"needs the Connection {REDIS}"):
        server_settings(found.get)
