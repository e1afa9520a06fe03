"""The Java that runs the jars, and the files that configure what it runs."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache

from crawlwall.model.errors import CrawlwallError

JAVA_VERSION = 25
"""Spark 4.1 needs a class that Java 26 removed."""
JAVA_HINT = f"Crawlwall needs Java {JAVA_VERSION}. Put it on PATH, or name it in JAVA_HOME."

SERVICE_OPTIONS = (
    "-XX:+UseSerialGC",
    # Kafka and Flume mostly wait and copy bytes. The optimising compiler would take a core
    # from the web server or Spark for minutes.
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+UseCompactObjectHeaders",
    # Java would warn at each start that their compression and storage libraries use these.
    "--enable-native-access=ALL-UNNAMED",
    "--sun-misc-unsafe-memory-access=allow",
    "-XX:+ExitOnOutOfMemoryError",
)

_LOG_CONFIG = """\
appender.out.type = Console
appender.out.name = out
appender.out.layout.type = PatternLayout
appender.out.layout.pattern = %d{ISO8601} %p %c{1}: %m%n%rEx{2}
appender.out.filter.burst.type = BurstFilter
appender.out.filter.burst.level = ERROR
appender.out.filter.burst.rate = 1
appender.out.filter.burst.maxBurst = 50
rootLogger = WARN, out
"""

_SPECIAL = re.compile(r"^ |\\|[^ -~]")


def java() -> str:
    home = os.environ.get("JAVA_HOME")
    if not (found := shutil.which(f"{home}/bin/java" if home else "java")):
        raise CrawlwallError(f"Java is not {f'in {home}' if home else 'installed'}. {JAVA_HINT}")
    if (version := _version_of(found)) != str(JAVA_VERSION):
        raise CrawlwallError(f"{found} is Java {version}. {JAVA_HINT}")
    return found


@cache
def _version_of(program: str) -> str:
    said = subprocess.run([program, "-version"], capture_output=True, text=True, errors="replace")
    version = re.search(r'version "(?:1\.)?(\d+)', said.stderr)
    return version[1] if version else "of an unknown version"


def log_config(quiet: str) -> str:
    """For Log4j: warnings on standard output, with only errors from the package `quiet`."""
    return f"{_LOG_CONFIG}logger.quiet.name = {quiet}\nlogger.quiet.level = ERROR\n"


def properties_text(properties: Mapping[str, str]) -> str:
    """A Java properties file in ASCII, from which any value reads back as it was."""
    return "".join(
        f"{name} = {_SPECIAL.sub(_escaped, value)}\n" for name, value in properties.items()
    )


def _escaped(character: re.Match[str]) -> str:
    if character[0] == "\\":
        return "\\\\"
    units = character[0].encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join(f"\\u{unit}" for unit in units)
