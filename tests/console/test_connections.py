import json
from types import SimpleNamespace

import pytest
from sqlalchemy import make_url

from crawlwall.kafka import client_config
from crawlwall.lake.catalog import location
from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings
from crawlwall_console.connections import KAFKA, LAKE, MYSQL, SETTINGS, SOURCES, connections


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


def connection(extra=None, **fields):
    blank = dict.fromkeys(("host", "port", "login", "password", "schema"))
    return SimpleNamespace(**blank | fields, extra_dejson=json.loads(extra or "{}"))


def on_another_machine(settings, home):
    values = {}
    for name, fields in connections(settings).items():
        values |= SOURCES[name].read(connection(**fields))
    return Settings(**{name: value for name, value in values.items() if value}, home=home)


@pytest.mark.parametrize(
    "given",
    [
        {},
        {
            "mysql_url": "mysql://o%3Aps:p%40s%25%2F%20%E5%9B%BE@[2001:db8::1]:3307/my-db"
            "?charset=utf8mb4&ssl_ca=%2Fmy+ca.pem&ssl_check_hostname=false",
            "redis_url": "rediss://ops:p%25ss%3F@cache.example:6380/3?ssl_ca_certs=%2Fca.pem",
            "kafka_servers": "a.example:9092,b.example:9093",
            "kafka_topic": "theirs",
            "kafka_user": "ops",
            "kafka_password": 'p"ss',
            "kafka_mechanism": "SCRAM-SHA-512",
            "kafka_ca_file": "/ca.pem",
            "lake_url": "s3a://bucket/lake",
            "lake_retention": "400h",
            "trusted_proxies": ["cloudflare"],
            "log_formats": {"app": "$remote_addr {{ x }}"},
            "breaker_share": 0.5,
        },
    ],
)
def test_a_task_on_another_machine_reaches_the_same_services_with_the_same_key(given, tmp_path):
    here = Settings(home=tmp_path / "here", **given)
    there = on_another_machine(here, tmp_path / "there")
    for derived in (Settings.database_url, Settings.redis_address, Settings.key_for_masking):
        assert derived(there) == derived(here)
    assert client_config(there) == client_config(here)
    assert location(there) == location(here)
    shared = {"kafka_topic", "lake_retention", "trusted_proxies", "log_formats", "breaker_share"}
    assert there.model_dump(include=shared) == here.model_dump(include=shared)
    assert not there.home.exists()


def test_secrets_are_only_in_the_field_that_airflow_hides(tmp_path):
    made = connections(Settings(home=tmp_path))
    shown = json.dumps([{**fields, "password": None} for fields in made.values()])
    secrets = [path.read_text() for path in (tmp_path / "secrets").iterdir()]
    assert len(secrets) == 4
    assert [secret for secret in secrets if secret in shown] == []


@pytest.mark.parametrize(
    ("extra", "expected"),
    [
        ({"ssl_mode": "REQUIRED"}, {"check_hostname": False}),
        ({"ssl": {"ca": "/c"}, "ssl_mode": "VERIFY_IDENTITY"}, {"ca": "/c"}),
        ({"ssl": '{"ca": "/c"}', "ssl_mode": "VERIFY_CA"}, {"ca": "/c", "check_hostname": False}),
        ({"cursor": "dictcursor"}, None),
    ],
)
def test_tls_in_a_connection_written_for_airflows_hook_is_kept(extra, expected):
    values = SOURCES[MYSQL].read(connection(json.dumps(extra), host="db", schema="crawlwall"))
    url = make_url(Settings(**values).database_url())
    assert url.get_dialect()().create_connect_args(url)[1].get("ssl") == expected


@pytest.mark.parametrize(
    ("name", "fields", "cause"),
    [
        (KAFKA, {"extra": '{"security.protocol": "SSL"}'}, "takes only topic, protocol"),
        (SETTINGS, {"extra": '{"lake_retension": "9d"}'}, "which is no setting"),
        (LAKE, {"host": "lake"}, "a whole path"),
        (MYSQL, {"extra": '{"iam": true}'}, "needs a password"),
        (MYSQL, {"extra": '{"ssl_mode": "VERIFY_CA"}'}, "give"),
    ],
)
def test_a_connection_that_would_be_misread_is_refused(name, fields, cause):
    with pytest.raises(UsageError, match=cause):
        SOURCES[name].read(connection(**fields))
