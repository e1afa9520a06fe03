import json
import socket

import httpx
import pytest
import redis
import yaml
from sqlalchemy import create_engine, text

from crawlwall.settings import LOOPBACK
from tests.local_stack import LocalStack, alive

AWKWARD = "my 100%s %41 ;#'\" 爬虫/" + "long" * 30


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """Started a second time, over data that its first start left."""
    folder = tmp_path_factory.mktemp("stack")
    # As in the shell of someone who already works with an Airflow of their own.
    theirs = {
        "AIRFLOW_HOME": str(folder / "theirs"),
        "AIRFLOW__CORE__SIMPLE_AUTH_MANAGER_ALL_ADMINS": "True",
    }
    stack = LocalStack(folder / AWKWARD, **theirs)
    with stack.up():
        stack.first_health = stack.health()
        with create_engine(stack.settings.database_url()).begin() as connection:
            connection.execute(text("CREATE TABLE kept AS SELECT 'in mysql' AS note"))
        redis.Redis.from_url(stack.settings.redis_address()).set("kept", "in redis")
        stack.first_rules = stack.command("rules", "export").stdout
        (folder / "rules.yaml").write_text(
            stack.command("rules", "export", "--preset", "airline").stdout
        )
        stack.command("rules", "import", folder / "rules.yaml", "--force")
        (folder / "rules.yaml").unlink()
        cluster = {"connection_id": "crawlwall_spark", "conn_type": "spark", "host": "local[1]"}
        stack.first_spark = stack.get("connections/crawlwall_spark")
        stack.api.patch("/api/v2/connections/crawlwall_spark", json=cluster).raise_for_status()
        stack.first_processes = stack.processes()
    with stack.up():
        yield stack


def test_everything_is_healthy_as_soon_as_up_returns(stack):
    assert all(stack.first_health.values())


def test_down_leaves_no_process(stack):
    assert len(stack.first_processes) >= 6
    assert alive(stack.first_processes) == []


def test_data_is_kept_across_down_and_up(stack):
    with create_engine(stack.settings.database_url()).connect() as connection:
        assert connection.scalar(text("SELECT note FROM kept")) == "in mysql"
    assert redis.Redis.from_url(stack.settings.redis_address()).get("kept") == b"in redis"
    assert stack.get("connections/crawlwall_spark")["host"] == "local[1]"


def test_only_an_empty_rule_store_is_seeded(stack):
    assert yaml.safe_load(stack.first_rules)["name"] == "web"
    assert yaml.safe_load(stack.command("rules", "export").stdout)["name"] == "airline"


def test_state_lies_where_it_belongs_and_is_private(stack):
    home = stack.settings.home
    assert [path.name for path in home.parent.parent.iterdir()] == [home.parent.name]
    assert {path.name for path in (home / "airflow").iterdir() if path.is_dir()} == {"logs"}
    assert {path.stat().st_mode & 0o077 for path in [home, *home.iterdir()]} == {0}


def test_status_lists_each_service_without_its_password(stack):
    settings = stack.settings
    assert json.loads(stack.command("status", "--json").stdout) == [
        {"name": name, "healthy": True, "url": url}
        for name, url in [
            ("mysql", f"mysql://127.0.0.1:{settings.mysql_port}/crawlwall"),
            ("redis", f"redis://127.0.0.1:{settings.redis_port}/0"),
            ("airflow", f"http://127.0.0.1:{settings.airflow_port}"),
        ]
    ]


def test_status_tells_a_hung_service_from_the_rest(stack):
    [server] = [each for each in stack.processes() if each.name() == "mariadbd"]
    server.suspend()
    try:
        health = stack.health()
    finally:
        server.resume()
    assert (health["mysql"], health["redis"]) == (False, True)


def test_a_second_up_restarts_nothing_and_prints_the_login_again(stack, monkeypatch):
    programs = stack.processes()[0].children()
    monkeypatch.setenv("PATH", "/from/another/shell", prepend=":")
    assert stack.password in stack.command("up").stdout
    assert alive(programs) == programs


def test_only_the_three_ports_listen_and_only_on_loopback(stack):
    ports = (stack.settings.mysql_port, stack.settings.redis_port, stack.settings.airflow_port)
    assert stack.listeners() == {(LOOPBACK, port) for port in ports}


def test_no_secret_is_on_a_command_line_or_in_a_log(stack):
    home = stack.settings.home
    lines = [" ".join(process.cmdline()) for process in stack.processes()[0].children()]
    seen = "".join([*lines, *(log.read_text(errors="replace") for log in home.rglob("*.log"))])
    assert "--datadir" in seen
    assert [path.name for path in (home / "secrets").iterdir() if path.read_text() in seen] == []


def test_airflow_wants_the_login(stack):
    with httpx.Client(base_url=stack.url, trust_env=False) as nobody:
        assert nobody.get("/api/v2/dags").status_code == 401
        wrong = {"username": stack.user, "password": "admin"}
        assert nobody.post("/auth/token", json=wrong).status_code == 401


def test_our_dags_and_no_others_are_loaded_and_unpaused(stack):
    paused = {dag["dag_id"]: dag["is_paused"] for dag in stack.get("dags")["dags"]}
    assert "crawlwall_scan" in paused
    assert all(name.startswith("crawlwall_") for name in paused)
    assert not any(paused.values())
    assert stack.get("importErrors")["import_errors"] == []


def test_airflow_has_a_connection_to_each_service(stack):
    assert stack.first_spark["host"] == "local[*]"
    for name in ("mysql", "redis"):
        connection = stack.get(f"connections/crawlwall_{name}")
        assert connection["host"] == LOOPBACK
        assert connection["port"] == getattr(stack.settings, f"{name}_port")
    # It logs in to both through them.
    run = stack.run("crawlwall_rule_refresh", {})
    assert (run.state, run.tries("refresh")) == ("success", 1)


def test_status_and_down_before_any_up_touch_nothing(tmp_path):
    stack = LocalStack(tmp_path / "home")
    assert stack.health() == {"mysql": False, "redis": False, "airflow": False}
    assert "Nothing was running" in stack.command("down").stdout
    assert list(tmp_path.iterdir()) == []


def test_a_taken_port_fails_with_a_message(tmp_path):
    stack = LocalStack(tmp_path)
    with socket.create_server((LOOPBACK, stack.settings.airflow_port)):
        done = stack.command("up", check=False)
    assert done.returncode == 1
    assert "CRAWLWALL_AIRFLOW_PORT" in done.stderr
    assert "Traceback" not in done.stderr
