"""Folders that run Apache Flume with Java and bash alone: its jars, its config and `start`."""

import shlex
import shutil
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from crawlwall.jars import jar_paths
from crawlwall.jars.java import SERVICE_OPTIONS, log_config
from crawlwall.kafka import described, java_properties
from crawlwall.model.errors import UsageError
from crawlwall.settings import Settings
from crawlwall_edge.flume import config
from crawlwall_edge.flume.inputs import Address, Log, checked
from crawlwall_edge.flume.relay_keys import KEYSTORE, TRUSTSTORE, relay_keys

__all__ = ["Address", "Log", "write_agent", "write_relay"]

_VARIABLES = "variables.sh"


def write_agent(
    folder: Path,
    settings: Settings,
    logs: Sequence[Log],
    *,
    spool: Path | None = None,
    relay: Address | None = None,
) -> None:
    """An agent that ships `logs`, and files put in `spool`, to Kafka or else to a `relay`."""
    sources = config.tails(checked(logs)) | config.queue()
    _empty(folder, settings)
    if relay:
        _put(folder / TRUSTSTORE, (relay_keys(settings) / TRUSTSTORE).read_bytes())
        sink = config.to_relay(relay)
    else:
        sink = _to_kafka(folder, settings)
    _write(folder, config.text(sources, sink), "agent", logs, spool)


def write_relay(folder: Path, settings: Settings, listen: Address, agents: Sequence[str]) -> None:
    """The second tier: it takes lines from the addresses `agents` and writes them to Kafka."""
    source = config.from_agents(listen, agents)
    _empty(folder, settings)
    _put(folder / KEYSTORE, (relay_keys(settings) / KEYSTORE).read_bytes())
    _write(folder, config.text(source, _to_kafka(folder, settings)), "relay", (), None)


def _empty(folder: Path, settings: Settings) -> None:
    """Leave only the jars, without an earlier release's or an earlier destination's secrets."""
    jars = jar_paths(settings, "flume")
    if any(folder.glob("*")) and not (folder / _VARIABLES).exists():
        raise UsageError(f"{folder} holds other files. Name a new or empty folder")
    folder.mkdir(parents=True, exist_ok=True)
    # First, so that the folder is known as ours even if writing it is cut short.
    (folder / _VARIABLES).touch(0o600)
    shutil.rmtree(folder / "jars", ignore_errors=True)
    for name in (KEYSTORE, TRUSTSTORE, "ca.pem", "certificate.pem"):
        (folder / name).unlink(missing_ok=True)
    (folder / "jars").mkdir()
    for jar in jars:
        shutil.copyfile(jar, folder / "jars" / jar.name)


def _to_kafka(folder: Path, settings: Settings) -> config.Component:
    """The certificates travel with the folder."""
    settings = described(settings)
    moved = {}
    for name in ("ca", "certificate"):
        if path := getattr(settings, f"kafka_{name}_file"):
            try:
                _put(folder / f"{name}.pem", path.read_bytes())
            except OSError as error:
                raise UsageError(f"kafka_{name}_file, {path}: {error.strerror}") from None
            moved[f"kafka_{name}_file"] = Path(config.BUNDLE, f"{name}.pem")
    properties = java_properties(settings.model_copy(update=moved))
    return config.to_kafka(settings.kafka_topic, properties)


def _write(folder: Path, text: str, role: str, logs: Sequence[Log], spool: Path | None) -> None:
    _put(folder / "flume.properties", text.encode())
    # Flume warns at each start that it cannot check the config of sources in other jars.
    _put(folder / "log4j2.properties", log_config("org.apache.flume.conf").encode())
    variables = {
        "role": [role],
        "categories": [log.category for log in logs],
        "paths": [str(log.path) for log in logs],
        "spool": [str(spool or "")],
        "cut_at": [str(config.CUT_AT)],
        "java_options": SERVICE_OPTIONS,
    }
    lines = [f"{name}=({shlex.join(values)})\n" for name, values in variables.items()]
    _put(folder / _VARIABLES, "".join(lines).encode(errors="surrogateescape"))
    _put(folder / "start", files(__name__).joinpath("start.sh").read_bytes(), mode=0o700)


def _put(path: Path, content: bytes, mode: int = 0o600) -> None:
    # A new file, since bash reads a script as it goes.
    path.unlink(missing_ok=True)
    path.touch(mode)
    path.write_bytes(content)
