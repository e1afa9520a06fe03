"""Settings: `CRAWLWALL_*` variables first, then `config.toml` in the home folder."""

import tomllib
from contextlib import suppress

from pydantic import ValidationError
from pydantic_settings import EnvSettingsSource

from crawlwall.model.errors import UsageError
from crawlwall.settings.airflow import AirflowSettings
from crawlwall.settings.base import LOOPBACK
from crawlwall.settings.crawlers import CrawlerSettings
from crawlwall.settings.decisions import DecisionSettings
from crawlwall.settings.demo import DemoSettings
from crawlwall.settings.lake import LakeSettings
from crawlwall.settings.messages import MessageSettings
from crawlwall.settings.reports import ReportSettings
from crawlwall.settings.transport import TransportSettings

__all__ = ["LOOPBACK", "Settings", "load_settings"]


class Settings(
    AirflowSettings,
    CrawlerSettings,
    DecisionSettings,
    DemoSettings,
    LakeSettings,
    MessageSettings,
    ReportSettings,
    TransportSettings,
):
    """All of them, as one value."""


def load_settings() -> Settings:
    """Call once, at an entry point."""
    path = None
    try:
        path = Settings().home.expanduser().absolute() / "config.toml"
        saved = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            saved = tomllib.loads(path.read_text("utf-8-sig"))
        return Settings(**{**saved, **EnvSettingsSource(Settings)(), "home": path.parent})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        raise UsageError(
            f"setting {name} (CRAWLWALL_{name.upper()} or config.toml): {first['msg']}"
        ) from None
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except ValueError as error:
        raise UsageError(f"{path or 'settings'}: {error}") from None
