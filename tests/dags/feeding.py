from confluent_kafka import Producer

from crawlwall.kafka import client_config


def send(settings, lines, host="web1"):
    """Into the topic, as Flume would."""
    producer = Producer(client_config(settings))
    for line in lines:
        headers = {"host": host, "category": "events"}
        producer.produce(settings.kafka_topic, line.encode(), headers=headers)
    assert producer.flush(60) == 0
