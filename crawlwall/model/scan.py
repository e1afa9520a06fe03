"""What a user asks of a scan, from the command line or from Airflow's trigger form."""

from pathlib import Path

from pydantic import Field

from crawlwall.model.base import Data, Name
from crawlwall.model.durations import Duration


class LogOptions(Data):
    """Which logs to read, and how."""

    logs: tuple[str, ...] = Field(min_length=1)
    """Files, folders, globs, or `-` for standard input."""
    format: str | None = None
    log_format: str | None = None
    trusted_proxies: tuple[str, ...] = ()
    site: Name | None = None


class ScanOptions(LogOptions):
    out: Path
    preset: str | None = None
    rules: str | None = None
    """A rule file, or `current` or a version in the store."""
    window: Duration | None = None
    """Replaces every policy's window."""
    slide: Duration | None = None
    indicators: bool = False
    verdicts: bool = False
