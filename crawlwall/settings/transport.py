"""Settings of Flume and Kafka."""

from crawlwall.settings.base import CoreSettings, Port


class TransportSettings(CoreSettings):
    kafka_port: Port = 28092
    kafka_topic: str = "crawlwall.events"
