"""Reaching Kafka, in the words of each kind of client."""

from pathlib import Path

from pydantic import SecretStr

from crawlwall.settings import LOOPBACK, Settings

LOCAL_USER = "crawlwall"


def servers(settings: Settings) -> str:
    return settings.kafka_servers or f"{LOOPBACK}:{settings.kafka_port}"


def java_properties(settings: Settings) -> dict[str, str]:
    """For Kafka's Java client, which Spark and Flume use. They may hold a password."""
    settings = described(settings)
    properties = _common(settings)
    if login := _login(settings):
        user, password = (_quoted(text) for text in login)
        module = "plain.Plain" if settings.kafka_mechanism == "PLAIN" else "scram.Scram"
        properties["sasl.jaas.config"] = (
            f"org.apache.kafka.common.security.{module}LoginModule required "
            f"username={user} password={password};"
        )
    stores = {"truststore": settings.kafka_ca_file, "keystore": settings.kafka_certificate_file}
    for store, path in _given(stores).items():
        properties |= {f"ssl.{store}.type": "PEM", f"ssl.{store}.location": path}
    return properties


def spark_options(settings: Settings) -> dict[str, str]:
    """For Spark's Kafka source and sink. They may hold a password."""
    return {f"kafka.{name}": value for name, value in java_properties(settings).items()}


def client_config(settings: Settings) -> dict[str, str]:
    """For confluent-kafka."""
    settings = described(settings)
    config = _common(settings)
    if login := _login(settings):
        config["sasl.username"], config["sasl.password"] = login
    files = {
        "ssl.ca.location": settings.kafka_ca_file,
        "ssl.certificate.location": settings.kafka_certificate_file,
        "ssl.key.location": settings.kafka_certificate_file,
    }
    return config | _given(files)


def described(settings: Settings) -> Settings:
    """With the stack's broker described as a user would describe their own."""
    if settings.kafka_servers:
        return settings
    return settings.model_copy(
        update={
            "kafka_servers": servers(settings),
            "kafka_protocol": "SASL_PLAINTEXT",
            "kafka_mechanism": "PLAIN",
            "kafka_user": LOCAL_USER,
            "kafka_password": SecretStr(settings.secret("kafka-password")),
            "kafka_ca_file": None,
            "kafka_certificate_file": None,
        }
    )


def _protocol(settings: Settings) -> str:
    if settings.kafka_protocol:
        return settings.kafka_protocol
    if settings.kafka_user:
        return "SASL_SSL"
    return "SSL" if settings.kafka_ca_file or settings.kafka_certificate_file else "PLAINTEXT"


def _common(settings: Settings) -> dict[str, str]:
    return {
        "bootstrap.servers": servers(settings),
        "security.protocol": _protocol(settings),
        **({"sasl.mechanism": settings.kafka_mechanism} if _login(settings) else {}),
        # Clients would offer the broker metrics about themselves.
        "enable.metrics.push": "false",
    }


def _login(settings: Settings) -> tuple[str, str] | None:
    if settings.kafka_user and settings.kafka_password and "SASL" in _protocol(settings):
        return settings.kafka_user, settings.kafka_password.get_secret_value()
    return None


def _given(paths: dict[str, Path | None]) -> dict[str, str]:
    return {name: str(path) for name, path in paths.items() if path}


def _quoted(text: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"}
    return f'"{text.translate(str.maketrans(escapes))}"'
