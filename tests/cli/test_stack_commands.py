import json
import socket

import httpx
import pytest
import redis
import yaml
from sqlalchemy import create_engine, text

from crawlwall.settings import LOOPBACK
from tests.local_stack import LocalStack, alive
from tests.shipping import Topic, append

SERVICES = ("mysql", "redis", "kafka", "flume", "airflow", "live")
AWKWARD = "my 100%s %41 ;#'\" 爬虫/" + "long" * 30


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """Started a second time, over data that its first start left."""
    folder = tmp_path_factory.mktemp("stack")
    # As in the shell of someone who already works with an Airflow of their own.
    theirs = {
        "AIRFLOW_HOME": str(folder / "theirs"),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True",
    }
    plain = LocalStack(folder / AWKWARD, **theirs)
    with plain.up():
        plain.first_health = plain.health()
        with create_engine(plain.settings.database_url()).begin() as connection:
            connection.execute(text("CREATE TABLE kept AS SELECT 'in mysql' AS note"))
        redis.Redis.from_url(plain.settings.redis_address()).set("kept", "in redis")
        append(plain.settings.home / "events" / "events-1.jsonl", b"in kafka")
        with Topic(plain.settings) as topic:
            topic.wait_for("events", [b"in kafka"])
        plain.first_rules = plain.command("rules", "export").stdout
        (folder / "rules.yaml").write_text(
            plain.command("rules", "export", "--preset", "airline").stdout
        )
        plain.command("rules", "import", folder / "rules.yaml", "--force")
        (folder / "rules.yaml").unlink()
        cluster = {"connection_id": "crawlwall_spark", "conn_type": "spark", "host": "local[1]"}
        plain.first_spark = plain.get("connections/crawlwall_spark")
        plain.api.patch("/api/v2/connections/crawlwall_spark", json=cluster).raise_for_status()
        plain.first_processes = plain.processes()
    with plain.up():
        yield plain


def test_everything_is_healthy_as_soon_as_up_returns(plain):
    assert all(plain.first_health.values())


def test_down_leaves_no_process(plain):
    assert len(plain.first_processes) >= 6
    assert alive(plain.first_processes) == []


def test_data_is_kept_across_down_and_up(plain):
    with create_engine(plain.settings.database_url()).connect() as connection:
        assert connection.scalar(text("SELECT note FROM kept")) == "in mysql"
    assert redis.Redis.from_url(plain.settings.redis_address()).get("kept") == b"in redis"
    assert plain.get("connections/crawlwall_spark")["host"] == "local[1]"
    append(plain.settings.home / "events" / "events-1.jsonl", b"later")
    with Topic(plain.settings) as topic:
        assert topic.wait_for("events", [b"later"]) == {b"in kafka": 1, b"later": 1}


def test_only_an_empty_rule_store_is_seeded(plain):
    assert yaml.safe_load(plain.first_rules)["name"] == "web"
    assert yaml.safe_load(plain.command("rules", "export").stdout)["name"] == "airline"


def test_state_lies_where_it_belongs_and_is_private(plain):
    home = plain.settings.home
    assert [path.name for path in home.parent.parent.iterdir()] == [home.parent.name]
    assert {path.name for path in (home / "airflow").iterdir() if path.is_dir()} == {"logs"}
    # The lake, which may lie elsewhere, closes the folder of each table instead.
    ours = [home, *(path for path in home.iterdir() if path.name != "lake")]
    assert {path.stat().st_mode & 0o077 for path in ours} == {0}


def test_status_lists_each_service_without_its_password(plain):
    settings = plain.settings
    assert json.loads(plain.command("status", "--json").stdout) == [
        {"name": name, "healthy": True, "url": url}
        for name, url in [
            ("mysql", f"mysql://127.0.0.1:{settings.mysql_port}/crawlwall"),
            ("redis", f"redis://127.0.0.1:{settings.redis_port}/0"),
            ("kafka", f"kafka://127.0.0.1:{settings.kafka_port}/crawlwall.events"),
            ("flume", (settings.home / "events").as_uri()),
            ("airflow", f"http://127.0.0.1:{settings.airflow_port}"),
            ("live", f"http://127.0.0.1:{settings.metrics_port}/metrics"),
        ]
    ]


def test_status_lists_the_site_when_the_demo_runs(stack):
    assert list(stack.health()) == [*SERVICES, "site"]


def test_status_tells_a_hung_service_from_the_rest(plain):
    [server] = [each for each in plain.processes() if each.name() == "mariadbd"]
    server.suspend()
    try:
        health = plain.health()
    finally:
        server.resume()
    assert (health["mysql"], health["redis"]) == (False, True)


def test_a_second_up_restarts_nothing_and_prints_the_login_again(plain, monkeypatch):
    programs = plain.processes()[0].children()
    monkeypatch.setenv("PATH", "/from/another/shell", prepend=":")
    assert plain.password in plain.command("up").stdout
    assert alive(programs) == programs


def test_nothing_listens_beyond_loopback(plain):
    listeners = plain.listeners()
    assert {host.removeprefix("::ffff:") for host, _ in listeners} == {LOOPBACK}
    assert plain.settings.kafka_port in {port for _, port in listeners}


def test_no_secret_is_on_a_command_line_or_in_a_log(plain):
    home = plain.settings.home
    lines = [" ".join(process.cmdline()) for process in plain.processes()[0].children()]
    seen = "".join([*lines, *(log.read_text(errors="replace") for log in home.rglob("*.log"))])
    assert "--datadir" in seen
    assert [path.name for path in (home / "secrets").iterdir() if path.read_text() in seen] == []


def test_airflow_wants_the_login(plain):
    with httpx.Client(base_url=plain.url, trust_env=False) as nobody:
        assert nobody.get("/api/v2/dags").status_code == 401
        wrong = {"username": plain.user, "password": "admin"}
        assert nobody.post("/auth/token", json=wrong).status_code == 401


def test_our_dags_and_no_others_are_loaded_and_unpaused(plain):
    paused = {dag["dag_id"]: dag["is_paused"] for dag in plain.get("dags")["dags"]}
    assert "crawlwall_scan" in paused
    assert all(name.startswith("crawlwall_") for name in paused)
    assert not any(paused.values())
    assert plain.get("importErrors")["import_errors"] == []


def test_airflow_has_a_connection_to_each_service(plain):
    assert plain.first_spark["host"] == "local[*]"
    for name in ("mysql", "redis"):
        connection = plain.get(f"connections/crawlwall_{name}")
        assert connection["host"] == LOOPBACK
        assert connection["port"] == getattr(plain.settings, f"{name}_port")
    # It logs in to both through them.
    run = plain.run("crawlwall_rule_refresh", {})
    assert (run.state, run.tries("refresh")) == ("success", 1)


def test_status_and_down_before_any_up_touch_nothing(tmp_path):
    plain = LocalStack(tmp_path / "home")
    assert plain.health() == dict.fromkeys(SERVICES, False)
    assert "Nothing was running" in plain.command("down").stdout
    assert list(tmp_path.iterdir()) == []


def test_a_taken_port_fails_with_a_message(tmp_path):
    plain = LocalStack(tmp_path)
    with socket.create_server((LOOPBACK, plain.settings.airflow_port)):
        done = plain.command("up", check=False)
    assert done.returncode == 1
    assert "CRAWLWALL_AIRFLOW_PORT" in done.stderr
    assert "Traceback" not in done.stderr
