"""Settings of Flume, Kafka and the jars that they and Spark run on."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, field_validator

from crawlwall.settings.base import CoreSettings, Port

# Programs run in folders of their own.
_Absolute = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]

_SERVER = r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\]):[0-9]{1,5}"


def _jar_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "crawlwall" / "jars"


class TransportSettings(CoreSettings):
    jars_folder: _Absolute = Field(default_factory=_jar_cache)
    """Where jars are kept. Those that it lacks are fetched into it."""
    maven_url: str | None = Field(default=None, pattern=r"^(https?|file)://[^\s@]+$")
    """A mirror to fetch them from, in place of Maven Central."""

    kafka_topic: str = Field(default="crawlwall.events", pattern=r"^[A-Za-z0-9._-]{1,200}$")

    kafka_port: Port = 28092
    kafka_controller_port: Port = 28093
    kafka_retention_hours: int = Field(default=48, ge=1)
    kafka_retention_gb: int = Field(default=8, ge=1)

    kafka_servers: str | None = Field(default=None, pattern=rf"^{_SERVER}(,{_SERVER})*$")
    """The user's own Kafka, as `host:port,host:port`. The settings below apply only to it."""
    kafka_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] | None = None
    """Unless given, TLS is on whenever a user or a certificate is."""
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_user: str | None = None
    kafka_password: SecretStr | None = None
    kafka_ca_file: _Absolute | None = None
    """PEM certificates to trust, in place of the system's."""
    kafka_certificate_file: _Absolute | None = None
    """For mutual TLS: one PEM file with the client's certificate and its PKCS #8 key."""

    flume: bool = True
    """False when the user's own shipper feeds the topic."""
    flume_logs: dict[str, _Absolute] = Field(default_factory=dict)
    """More logs for the stack's Flume to tail: a category, and its file or `folder/*.log`."""

    @field_validator("kafka_password")
    @classmethod
    def _comes_with_a_user(cls, given: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        needed = info.data.get("kafka_user") or "SASL" in (info.data.get("kafka_protocol") or "")
        if (needed or given) and not (given and info.data.get("kafka_user")):
            raise ValueError("SASL needs both kafka_user and kafka_password")
        return given
