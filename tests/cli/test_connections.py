import json

from tests.local_stack import LocalStack


def test_the_file_is_private_and_never_replaces_another(tmp_path):
    stack, out = LocalStack(tmp_path / "home"), tmp_path / "connections.json"
    said = stack.command("connections", "--out", out, "--master", "yarn").stdout
    written = json.loads(out.read_text())
    assert out.stat().st_mode & 0o777 == 0o600
    assert written["crawlwall_spark"]["host"] == "yarn"
    assert written["crawlwall_settings"]["password"] not in said

    again = stack.command("connections", "--out", out, check=False)
    assert (again.returncode, json.loads(out.read_text())) == (2, written)
