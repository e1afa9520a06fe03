"""Reaching Kafka, in the words of each kind of client."""

from crawlwall.settings import LOOPBACK, Settings


def spark_options(settings: Settings) -> dict[str, str]:
    """For Spark's Kafka source and sink. They may hold a password."""
    return {"kafka.bootstrap.servers": f"{LOOPBACK}:{settings.kafka_port}"}


def client_config(settings: Settings) -> dict[str, str]:
    """For confluent-kafka."""
    return {"bootstrap.servers": f"{LOOPBACK}:{settings.kafka_port}"}
