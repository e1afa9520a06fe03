"""The jars of Spark's connectors, Kafka and Flume: pinned in `lock.toml`, and fetched once."""

import fcntl
import hashlib
import tempfile
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from crawlwall.jars.ivy import download
from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings


@dataclass(frozen=True)
class Jar:
    coordinates: str
    """`group:artifact:version`"""
    sha256: str

    @property
    def name(self) -> str:
        _, artifact, version = self.coordinates.split(":")
        return f"{artifact}-{version}.jar"

    def is_in(self, folder: Path) -> bool:
        path = folder / self.name
        return path.is_file() and sha256_of(path) == self.sha256


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locked() -> dict[str, list[Jar]]:
    """The jars of each set: `hadoop`, `spark`, `kafka` and `flume`."""
    lock = tomllib.loads(files(__name__).joinpath("lock.toml").read_text("utf-8"))
    return {name: [Jar(*entry) for entry in jars.items()] for name, jars in lock.items()}


def jar_paths(settings: Settings, name: str) -> list[Path]:
    """The files of a set, each checked against the lock, and fetched first if need be."""
    return fetch(locked()[name], settings)


def fetch(jars: Sequence[Jar], settings: Settings) -> list[Path]:
    folder = settings.jars_folder
    try:
        if not all(jar.is_in(folder) for jar in jars):
            folder.mkdir(parents=True, exist_ok=True)
            with (folder / ".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                # Whoever held the lock may have fetched them meanwhile.
                if missing := [jar for jar in jars if not jar.is_in(folder)]:
                    _add(missing, folder, settings.maven_url)
    except OSError as error:
        raise CrawlwallError(
            f"cannot keep jars in {folder}: {error.strerror}. CRAWLWALL_JARS_FOLDER names another"
        ) from None
    return [folder / jar.name for jar in jars]


def _add(jars: Sequence[Jar], folder: Path, mirror: str | None) -> None:
    with tempfile.TemporaryDirectory(dir=folder, prefix=".fetching-") as scratch:
        fetched = download([jar.coordinates for jar in jars], Path(scratch), mirror)
        for jar in jars:
            if not jar.is_in(fetched):
                raise CrawlwallError(
                    f"the repository's {jar.name} is not the file that Crawlwall pins: "
                    "its SHA-256 differs, so it was not kept"
                )
            (fetched / jar.name).rename(folder / jar.name)
