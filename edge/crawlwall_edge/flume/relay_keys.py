"""The TLS key of an installation's relays, and the one certificate that its agents trust."""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from crawlwall.jars.java import java
from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import Settings

KEYSTORE = "relay-key.p12"
TRUSTSTORE = "relay-certificate.p12"
PASSWORD = "not-a-secret"
"""Java wants one. The files' modes are what protects them."""


def relay_keys(settings: Settings) -> Path:
    """The folder that holds both, made on first use."""
    folder = settings.home / "relay-keys"
    if not folder.exists():
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=settings.home) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir(mode=0o700)
            new_key = ("-keyalg", "EC", "-validity", "36500", "-dname", "CN=Crawlwall relay")
            _keytool(draft, KEYSTORE, "-genkeypair", *new_key, "-startdate", "-1d")
            _keytool(draft, KEYSTORE, "-exportcert", "-file", "relay.der")
            _keytool(draft, TRUSTSTORE, "-importcert", "-file", "relay.der", "-noprompt")
            # If another process was first, both must use its key.
            with suppress(OSError):
                draft.rename(folder)
    return folder


def _keytool(folder: Path, store: str, *arguments: str) -> None:
    keytool = Path(java()).resolve().with_name("keytool")
    command = [str(keytool), *arguments, "-keystore", store, "-storepass", PASSWORD]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise CrawlwallError(f"cannot make the relay's key: {done.stdout}{done.stderr}".strip())
