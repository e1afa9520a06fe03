"""Settings: `CRAWLWALL_*` variables first, then `config.toml` in the home folder."""

import os
import secrets
import tempfile
import tomllib
from pathlib import Path

from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from crawlwall.model.errors import UsageError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CRAWLWALL_", env_ignore_empty=True, frozen=True)

    home: Path = Field(default_factory=lambda: Path.home() / ".crawlwall")
    masking_key: SecretStr | None = Field(default=None, min_length=16)
    spark_memory: str = Field(default="2g", pattern=r"^[0-9]+[mg]$")
    json_fields: dict[str, str] = {}
    """For JSON logs: a request's field, and the key that holds it."""

    def secret(self, name: str) -> str:
        """A random secret of this installation, made on first use and readable by its owner."""
        path = self.home / "secrets" / name
        if not path.exists():
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.parent.mkdir(mode=0o700, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
                draft.write(secrets.token_hex(24))
                draft.flush()
                try:
                    os.link(draft.name, path)
                except FileExistsError:
                    pass  # Another process was first, and both must use the same value.
        return path.read_text().strip()

    def key_for_masking(self) -> bytes:
        given = self.masking_key
        return (given.get_secret_value() if given else self.secret("masking-key")).encode()


def load_settings() -> Settings:
    """Call once, at an entry point."""
    path = None
    try:
        path = Settings().home.expanduser().absolute() / "config.toml"
        saved = tomllib.loads(path.read_text("utf-8-sig")) if path.exists() else {}
        return Settings(**{**saved, **EnvSettingsSource(Settings)(), "home": path.parent})
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0])
        raise UsageError(
            f"setting {name} (CRAWLWALL_{name.upper()} or config.toml): {first['msg']}"
        ) from None
    except ValueError as error:
        raise UsageError(f"{path or 'settings'}: {error}") from None
