"""The Dockerfile and the Compose file agree with each other and with the code. No engine runs."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import typer
import yaml

from crawlwall.settings import LOOPBACK, Settings
from crawlwall_cli.stack import container

ROOT = Path(__file__).parents[2]
DOCKERFILE = re.sub(r"(?m)^#.*|\\\n", "", (ROOT / "docker" / "Dockerfile").read_text())
VARIABLES = {f"CRAWLWALL_{name.upper()}": field for name, field in Settings.model_fields.items()}


def instructions(name):
    return re.findall(rf"(?m)^{name} (.*)", DOCKERFILE)


def image_environment():
    return dict(word.split("=", 1) for line in instructions("ENV") for word in shlex.split(line))


def composed(**variables):
    """The services, as Compose itself reads and validates them."""
    program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    others = {name: value for name, value in os.environ.items() if name not in VARIABLES}
    done = subprocess.run(
        [*program, "--profile", "demo", "config"],
        cwd=ROOT / "docker",
        env=others | variables,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert "is not set" not in done.stderr
    return yaml.safe_load(done.stdout)["services"]


def published(service):
    """Compose 1 prints each as text, and later versions as a mapping."""
    return {
        tuple(port.removesuffix("/tcp").split(":"))
        if isinstance(port, str)
        else (port.get("host_ip"), port["published"], str(port["target"]))
        for port in service["ports"]
    }


def mounts(service):
    return [
        tuple(each.split(":")[:2]) if isinstance(each, str) else (each["source"], each["target"])
        for each in service["volumes"]
    ]


def options_of(command):
    """Parsed as the entry point would."""
    assert command[:3] == ["python", "-m", container.__name__]
    subcommand = typer.main.get_command(container.app).commands[command[3]]
    return subcommand.make_context(command[3], command[4:]).params


@pytest.fixture(scope="module")
def services():
    return composed()


def test_the_base_has_the_projects_python_and_the_user_is_not_root():
    (base,) = instructions("FROM")
    assert base.startswith(f"python:{(ROOT / '.python-version').read_text().strip()}-slim")
    assert instructions("USER") == re.findall(r"useradd --uid ([1-9][0-9]*)", DOCKERFILE) != []


def test_the_build_gets_what_the_wheel_needs_and_nothing_else():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = {Path(package).parts[0] for package in packages}
    needed |= {project["project"]["readme"], "LICENSE", "pyproject.toml", "uv.lock", "scripts"}
    needed.add(".python-version")
    patterns = re.findall(r"(?m)^[^#\n].*", (ROOT / ".dockerignore").read_text())

    assert patterns[0] == "*"
    assert {pattern[1:] for pattern in patterns if pattern.startswith("!")} == needed
    assert all((ROOT / name).exists() for name in needed)


def test_the_build_asks_setup_for_purposes_that_it_knows():
    purposes = re.search(r"scripts/setup\.sh ([a-z ]+)", DOCKERFILE)[1].split()
    known = re.findall(r"(?m)^    ([a-z]+)\)", (ROOT / "scripts" / "setup.sh").read_text())
    assert {"stack", "demo"} <= set(purposes) <= set(known)


def test_every_variable_is_a_setting(services):
    named = {name for name in image_environment() if name.startswith("CRAWLWALL")}
    named |= {name for service in services.values() for name in service["environment"]}
    assert len(named) > len(container.PUBLISHED)
    assert named <= VARIABLES.keys()


def test_the_entry_point_takes_the_commands_that_it_is_given(services):
    entry_point = json.loads(*instructions("ENTRYPOINT"))
    assert options_of(json.loads(instructions("HEALTHCHECK")[0].partition("CMD")[2])) == {}
    assert options_of(entry_point) == {"demo": False, "forward_from": None}
    for name, service in services.items():
        options = options_of(entry_point + service["command"])
        assert options == {"demo": name == "demo", "forward_from": service["hostname"]}


def test_the_default_ports_are_published_on_the_hosts_loopback_only(services):
    ports = [str(Settings.model_fields[name].default) for name in container.PUBLISHED]
    for service in services.values():
        assert published(service) == {(LOOPBACK, port, port) for port in ports}


def test_another_port_is_the_same_inside_and_outside():
    ports = {f"CRAWLWALL_{name.upper()}": f"3100{n}" for n, name in enumerate(container.PUBLISHED)}
    for service in composed(**ports).values():
        assert published(service) == {(LOOPBACK, port, port) for port in ports.values()}
        assert ports.items() <= service["environment"].items()


def test_each_service_keeps_its_home_in_a_volume_of_its_own_and_the_jars_outside_it(services):
    home, jars = map(image_environment().get, ["CRAWLWALL_HOME", "CRAWLWALL_JARS_FOLDER"])
    found = {name: mounts(service) for name, service in services.items()}

    assert found == {"crawlwall": [("data", home)], "demo": [("demo-data", home)]}
    assert instructions("VOLUME") == [home]
    assert not Path(jars).is_relative_to(home)
