from tests.local_stack import LocalStack


def test_a_relay_and_an_agents_bundle_meet_at_one_address(tmp_path):
    user, address = LocalStack(tmp_path / "home"), "127.0.0.1:28141"
    user.command("relay", tmp_path / "relay", "--listen", address, "--agent", "127.0.0.1")
    log = f"shop={tmp_path}/a=b.log"
    user.command("bundle", "--out", tmp_path / "web", "--relay", address, "--log", log)
    agent = (tmp_path / "web" / "flume" / "flume.properties").read_text()
    assert "agents.port = 28141" in (tmp_path / "relay" / "flume.properties").read_text()
    assert "out.port = 28141" in agent
    assert "a=b" in agent


def test_a_relay_for_nobody_is_a_usage_error(tmp_path):
    done = LocalStack(tmp_path / "home").command("relay", tmp_path / "relay", check=False)
    assert (done.returncode, "--agent ADDRESS" in done.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
