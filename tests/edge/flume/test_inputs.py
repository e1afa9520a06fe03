from pathlib import Path

import pytest

from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings
from crawlwall_edge.flume import Address, Log, write_agent, write_relay


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        ([("my shop", "/logs/a.log")], "letters, digits"),
        ([("shop", "/logs/a.log"), ("shop", "/logs/b.log")], "two logs"),
        ([("shop", "a.log")], "whole path"),
        ([("shop", "/logs/*/a.log")], "only in the file's name"),
        ([("shop", "/logs/access.log*")], "rotated copies"),
    ],
)
def test_logs_that_flume_would_misread_are_refused(tmp_path, logs, message):
    with pytest.raises(UsageError, match=message):
        write_agent(tmp_path, Settings(), [Log(name, Path(path)) for name, path in logs])
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("text", ["relay", "relay:0", "relay:65536", "a b:1", "::1:80"])
def test_an_address_needs_a_host_and_a_port(text):
    with pytest.raises(UsageError, match="HOST:PORT"):
        Address.parse(text)


@pytest.mark.parametrize("agent", ["*", "10.0.0.0/8", "web1", "10.0.0.1,allow:ip:*"])
def test_a_relay_is_never_opened_by_a_mistyped_agent(tmp_path, agent):
    with pytest.raises(UsageError, match="give an IP address"):
        write_relay(tmp_path, Settings(), Address("127.0.0.1", 1), [agent])


@pytest.mark.parametrize("name", ["ca.pem", "jars/mine.jar"])
def test_a_folder_with_other_files_is_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(UsageError, match="holds other files"):
        write_agent(tmp_path, Settings(), [])
    assert (tmp_path / name).read_text() == "mine"


def test_only_the_owner_can_read_the_password(tmp_path):
    write_agent(tmp_path, Settings(), [])
    assert (tmp_path / "flume.properties").stat().st_mode & 0o077 == 0
