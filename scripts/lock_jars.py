"""Fill in the empty hashes of crawlwall/jars/lock.toml. Run it after changing a version there."""

import tempfile
from pathlib import Path

from crawlwall.jars import locked, sha256_of
from crawlwall.jars.ivy import download
from crawlwall.settings import load_settings

LOCK = Path(__file__).parent.parent / "crawlwall" / "jars" / "lock.toml"

for jars in locked().values():
    if new := [jar for jar in jars if not jar.sha256]:
        with tempfile.TemporaryDirectory() as scratch:
            coordinates = [jar.coordinates for jar in new]
            folder = download(coordinates, Path(scratch), load_settings().maven_url)
            text = LOCK.read_text()
            for jar in new:
                key = f'"{jar.coordinates}" = '
                text = text.replace(f'{key}""', f'{key}"{sha256_of(folder / jar.name)}"')
            LOCK.write_text(text)
