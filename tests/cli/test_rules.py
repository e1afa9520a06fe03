import sys

import pytest
from sqlalchemy import make_url

from crawlwall.rules.files import load_preset, preset_path
from crawlwall.rules.notices import VERSION_KEY
from crawlwall.settings import LOOPBACK
from crawlwall_cli import main
from tests.rules.deployment import dead_port, deployed
from tests.rules.samples import filter_names, rules_of


@pytest.fixture
def rules(monkeypatch, capfd, tmp_path):
    """Runs `crawlwall rules ...`, checks its exit status and gives all that it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(main.signal, "signal", lambda *_: None)

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["crawlwall", "rules", *words])
        with pytest.raises(SystemExit) as ended:
            main.main()
        printed = "".join(capfd.readouterr())
        assert ended.value.code == status, printed
        return printed

    return run


@pytest.fixture
def site(mysql_url, redis_url, monkeypatch):
    with deployed(mysql_url, redis_url) as deployment:
        for name, value in deployment.environment.items():
            monkeypatch.setenv(name, value)
        yield deployment


def adding_filter(text, name):
    return text.replace("filters:\n", f"filters:\n  - {{name: {name}, pattern: /{name}}}\n")


def test_a_preset_is_exported_with_its_comments_and_validated_without_services(rules, tmp_path):
    exported = rules("export", "--preset", "airline")
    assert exported == preset_path("airline").read_text()
    (tmp_path / "a.yaml").write_text(exported)
    assert f"Valid: airline@{load_preset('airline').digest}" in rules("validate", "a.yaml")
    (tmp_path / "a.yaml").write_text('filters: [{name: "\\e[2J", pattern: /a}]')
    refusal = rules("validate", "a.yaml", status=1)
    assert "a.yaml, line 1: filters" in refusal
    assert "\x1b[2J" not in refusal


def test_wrong_usage_has_status_2(rules):
    assert "no preset" in rules("export", "--preset", "nope", status=2)
    assert "not both" in rules("export", "--preset", "web", "--version", "1", status=2)
    assert "not a version" in rules("rollback", "last", status=2)


def test_a_filter_changed_by_each_route_reaches_a_running_job(rules, site, tmp_path):
    exported = rules("export")
    feed = site.feed()
    original = filter_names(feed.poll().rules)

    (tmp_path / "a.yaml").write_text(adding_filter(exported, "imported"))
    assert "Published v2" in rules("import", "a.yaml", "--note", "Less noise", "--author", "ann")
    assert site.redis.get(VERSION_KEY) == "2"
    assert filter_names(feed.poll().rules) == ["imported", *original]
    assert "Nothing changed" in rules("import", "a.yaml")

    (tmp_path / "b.yaml").write_text(adding_filter(exported, "stale"))
    assert "+ filters 'imported'" in rules("import", "b.yaml", status=1)

    site.add_filter("by-hand")
    assert "not published:\n  + filters 'by-hand'" in rules("history")
    assert "--discard-edits" in rules("rollback", status=1)
    assert "Published v3" in rules("publish")
    assert filter_names(feed.poll().rules) == ["imported", *original, "by-hand"]

    assert "Published v4" in rules("rollback", "v1")
    assert feed.poll() == (load_preset("web"), "v4")
    assert [line[:2] for line in rules("history").splitlines()] == ["v4", "v3", "v2", "v1"]
    assert "import by ann: Less noise\n  + filters 'imported'" in rules("history", "2")
    assert filter_names(rules_of(rules("export", "--version", "2")))[0] == "imported"


def test_history_shows_what_a_job_refused(rules, site):
    site.add_filter("broken", "/(")
    site.raise_flag()
    site.feed().poll()
    assert "v1 stays in force" in rules("history")
    assert "filters 'broken': pattern: at character 2" in rules("history")


def test_history_shows_a_flag_that_nobody_has_answered(rules, site):
    site.raise_flag()
    assert "NeedUpDateFilterRule is set" in rules("history")
    site.feed().poll()
    assert "NeedUpDateFilterRule is set" not in rules("history")


def test_without_redis_a_change_is_published_with_a_warning(rules, site, monkeypatch):
    site.add_filter("new")
    monkeypatch.setenv(
        "CRAWLWALL_REDIS_URL", f"redis://:hunter2@{site.settings.redis_address().split('@')[1]}"
    )
    printed = rules("publish") + rules("history")
    assert site.store.version().number == 2
    assert printed.count("Redis at") == 2
    assert "hunter2" not in printed


def test_no_error_shows_a_password(rules, mysql_url, monkeypatch):
    port = make_url(mysql_url).port
    with dead_port() as dead:
        for url, status, cause in [
            (f"u:hunter2@{LOOPBACK}:{dead}/db", 1, "crawlwall up"),
            (f"u:hunter2@{LOOPBACK}:{port}/db", 1, "Access denied"),
            (f"u:x@hunter2@{LOOPBACK}:{port}/db", 2, "percent-encoded"),
            (f"u:hunter2@{LOOPBACK}:{port}/db?nonsense=1", 2, "an option"),
        ]:
            monkeypatch.setenv("CRAWLWALL_MYSQL_URL", f"mysql://{url}")
            printed = rules("history", status=status)
            assert cause in printed
            assert "hunter2" not in printed
