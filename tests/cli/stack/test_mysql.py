import pytest

from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings
from crawlwall_cli.stack import mysql
from crawlwall_cli.stack.mysql import MySql
from tests.services import running


def test_a_server_with_options_in_its_url_is_healthy(mysql_url):
    assert MySql(Settings(mysql_url=f"{mysql_url}&connect_timeout=5")).problem(5) is None


@pytest.mark.parametrize("option", ["ssl_cca=/ca.pem", "ssl_ca=/missing", "connect_timeout=soon"])
def test_a_wrong_option_is_a_problem_that_names_its_place(mysql_url, option):
    assert "option after `?`" in MySql(Settings(mysql_url=f"{mysql_url}&{option}")).problem(5)


def test_a_start_spares_the_temporary_tables_of_other_servers(tmp_path, monkeypatch):
    theirs = tmp_path / "#sql-temptable-1.MAI"
    theirs.touch()
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with running(tmp_path / "a:home", MySql):
        assert theirs.exists()


def test_a_failed_installation_shows_its_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(mysql, "_ALWAYS", ["--no-such-setting=1"])
    with pytest.raises(CrawlwallError, match=r"ERROR.*no-such-setting"), running(tmp_path, MySql):
        pass
