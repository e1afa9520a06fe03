import json

from crawlwall.settings import Settings
from crawlwall_cli.stack.connections import connections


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
