import json

import pytest

from crawlwall.settings import Settings
from crawlwall_console.connections import connections


def test_the_users_own_urls_become_connections_with_decoded_passwords():
    made = connections(
        Settings(
            mysql_url="mysql://ops:p%40ss%2F@db.example/rules",
            redis_url="rediss://ops:p%25ss@cache.example:6380/3",
        )
    )
    mysql, redis = made["crawlwall_mysql"], made["crawlwall_redis"]
    assert [mysql[key] for key in ("host", "port", "login", "password", "schema")] == [
        *("db.example", 3306, "ops", "p@ss/", "rules")
    ]
    assert [redis[key] for key in ("host", "port", "password")] == ["cache.example", 6380, "p%ss"]
    assert json.loads(redis["extra"]) == {"db": 3, "ssl": True}


def test_redis_options_reach_the_connection():
    made = connections(Settings(redis_url="rediss://cache.example?db=3&ssl_ca_certs=/ca.pem"))
    options = json.loads(made["crawlwall_redis"]["extra"])
    assert options == {"db": 3, "ssl": True, "ssl_ca_certs": "/ca.pem"}


@pytest.mark.parametrize(
    ("query", "files", "mode"),
    [
        ("", None, None),
        ("ssl_ca=/ca.pem", {"ca": "/ca.pem"}, "VERIFY_IDENTITY"),
        ("ssl_ca=/ca.pem&ssl_check_hostname=False", {"ca": "/ca.pem"}, "VERIFY_CA"),
        ("ssl_cert=/me.pem&ssl_key=/me.key", {"cert": "/me.pem", "key": "/me.key"}, "REQUIRED"),
    ],
)
def test_mysqls_tls_options_are_given_as_airflows_hook_reads_them(query, files, mode):
    made = connections(Settings(mysql_url=f"mysql://db.example/rules?{query}"))
    options = json.loads(made["crawlwall_mysql"]["extra"])
    assert (options.get("ssl"), options.get("ssl_mode")) == (files, mode)
