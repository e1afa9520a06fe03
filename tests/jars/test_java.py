import pytest

from crawlwall.jars.java import java
from crawlwall.model.errors import CrawlwallError


@pytest.mark.parametrize(("said", "version"), [("1.8.0_452", 8), ("21.0.7", 21), ("26", 26)])
def test_another_java_is_named(tmp_path, monkeypatch, said, version):
    program = tmp_path / "bin" / "java"
    program.parent.mkdir()
    program.write_text(f"#!/bin/sh\necho 'openjdk version \"{said}\"' >&2\n")
    program.chmod(0o755)
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(CrawlwallError, match=f"is Java {version}. Crawlwall needs Java 25"):
        java()
