import pytest

from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings, load_settings


def test_variables_win_over_the_file(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text("\ufeffmysql_port = 1111\r\nredis_port = 2222\r\n")
    monkeypatch.setenv("CRAWLWALL_HOME", str(tmp_path))
    monkeypatch.setenv("CRAWLWALL_REDIS_PORT", "3333")
    settings = load_settings()
    assert (settings.mysql_port, settings.redis_port) == (1111, 3333)


def test_local_passwords_are_private_lasting_and_each_their_own(tmp_path):
    one, other = Settings(home=tmp_path / "one"), Settings(home=tmp_path / "other")
    assert one.database_url() == one.database_url() != other.database_url()
    assert one.secret("mysql-password") not in one.redis_address()
    assert {path.stat().st_mode & 0o777 for path in (one.home / "secrets").iterdir()} == {0o600}


def test_an_empty_key_file_is_no_key(tmp_path):
    (tmp_path / "secrets").mkdir()
    (tmp_path / "secrets" / "masking-key").touch()
    with pytest.raises(UsageError, match="masking-key is empty"):
        Settings(home=tmp_path).key_for_masking()


@pytest.mark.parametrize("scheme", ["mysql", "mariadb", "mysql+pymysql"])
def test_any_spelling_of_mysql_uses_the_installed_driver(scheme):
    settings = Settings(mysql_url=f"{scheme}://ops:hidden@db.example/rules")
    assert settings.database_url() == "mysql+pymysql://ops:hidden@db.example/rules"
    assert "hidden" not in repr(settings)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MYSQL_URL", "postgresql://ops:hidden@db.example/rules"),
        ("MYSQL_URL", "mysql://ops:hidden@db.example"),
        ("MYSQL_URL", "mysql://ops:hidden/1@db.example/rules"),
        ("MYSQL_URL", "mysql://ops:hidden#1@db.example/rules"),
        ("MYSQL_URL", "mysql://ops:1@hidden@db.example/rules"),
        ("REDIS_URL", "redis://:hidden@cache.example/first"),
        ("REDIS_URL", "hidden.example:6379"),
        ("AIRFLOW_PORT", "0"),
    ],
)
def test_a_bad_setting_is_named_and_never_quoted(monkeypatch, name, value):
    monkeypatch.setenv(f"CRAWLWALL_{name}", value)
    with pytest.raises(UsageError, match=f"CRAWLWALL_{name}") as error:
        load_settings()
    assert "hidden" not in str(error.value)


def test_a_config_that_cannot_be_read_is_not_passed_over(tmp_path, monkeypatch):
    (tmp_path / "config.toml").symlink_to("config.toml")
    monkeypatch.setenv("CRAWLWALL_HOME", str(tmp_path))
    with pytest.raises(UsageError, match="cannot read"):
        load_settings()
