import pytest

from crawlwall.settings import Settings
from crawlwall_cli.stack.mysql import MySql


def test_a_server_with_options_in_its_url_is_healthy(mysql_url):
    assert MySql(Settings(mysql_url=f"{mysql_url}&connect_timeout=5")).problem(5) is None


@pytest.mark.parametrize("option", ["ssl_cca=/ca.pem", "ssl_ca=/missing", "connect_timeout=soon"])
def test_a_wrong_option_is_a_problem_that_names_its_place(mysql_url, option):
    assert "option after `?`" in MySql(Settings(mysql_url=f"{mysql_url}&{option}")).problem(5)
