"""Flume's configuration. Relative paths start in the state folder, where `start` runs it."""

import re
from collections.abc import Mapping, Sequence
from ipaddress import IPv6Address, ip_address

from crawlwall.jars.java import properties_text
from crawlwall.model.errors import UsageError
from crawlwall.model.lines import MAX_LINE_BYTES
from crawlwall_edge.flume.inputs import Address, Log
from crawlwall_edge.flume.relay_keys import KEYSTORE, PASSWORD, TRUSTSTORE

Component = dict[str, object]

BUNDLE = "bundle"
"""A link to the folder that holds this configuration."""

CUT_AT = MAX_LINE_BYTES + 8
"""A longer line would not fit a Kafka message. Cut here, it is still quarantined as too long."""

_BYTES = "ISO-8859-1"  # Flume reads text, and in this encoding any bytes come back the same.
_POLL_MS = 50
_AGENT_BATCH = 1000
_KAFKA_BATCH = 10_000
_FOR_EVER = 2**31 - 1

_BUFFER: Component = {
    "type": "file",
    "dataDirs": "buffer/data",
    "checkpointDir": "buffer/checkpoint",
    "useDualCheckpoints": "true",
    "backupCheckpointDir": "buffer/backup",
    "checkpointInterval": 10_000,
    "capacity": 1_000_000,
    "transactionCapacity": _KAFKA_BATCH,
    # The last two files stay after delivery, and they hold raw data.
    "maxFileSize": 16 * 2**20,
}

# A sink that finds the buffer empty sleeps 1 s, then 2 and so on up to 5, and no setting changes
# that. So it takes turns with `pause`, which waits for a tick: lines gather meanwhile, and each
# tick resets the sleep to 1 s. `spare` takes every other tick, so that none pile up.
_PACING: dict[str, Component] = {
    "sources.clock": {
        "type": "org.apache.flume.source.StressSource",
        "channels": "ticks",
        "size": 1,
        "maxEventsPerSecond": 12,
    },
    "channels.ticks": {"type": "memory", "capacity": 100, "transactionCapacity": 1},
    "sinks.pause": {"type": "null", "channel": "ticks", "batchSize": 1},
    "sinks.spare": {"type": "null", "channel": "ticks", "batchSize": 1},
    "sinkgroups.paced": {
        "sinks": "out pause",
        "processor.type": "load_balance",
        "processor.backoff": "true",
        "processor.selector.maxTimeOut": 4000,
    },
}

_HOST: Component = {
    "interceptors.host.type": "static",
    "interceptors.host.key": "host",
    "interceptors.host.value": "${env:SHIPPING_HOST}",
}

_CUT: Component = {
    "interceptors.cut.type": "search_replace",
    "interceptors.cut.searchPattern": rf"(?s)\A(.{{{CUT_AT}}}).++",
    "interceptors.cut.replaceString": "$1",
    "interceptors.cut.charset": _BYTES,
}


def text(sources: Mapping[str, Component], sink: Component) -> str:
    components: dict[str, Mapping[str, object]] = {
        **{f"sources.{name}": {**each, "channels": "buffer"} for name, each in sources.items()},
        "channels.buffer": _BUFFER,
        "sinks.out": {**sink, "channel": "buffer"},
        **_PACING,
    }
    names: dict[str, list[str]] = {}
    for kind, _, name in (component.partition(".") for component in components):
        names.setdefault(kind, []).append(name)
    sections = [
        {f"crawlwall.{kind}": " ".join(each) for kind, each in names.items()},
        *(
            {f"crawlwall.{name}.{key}": str(value) for key, value in component.items()}
            for name, component in components.items()
        ),
    ]
    return "\n".join(map(properties_text, sections))


def tails(logs: Sequence[Log]) -> dict[str, Component]:
    """A source for each, so that one missing folder or unreadable file holds up no other."""
    return {f"tail-{log.category}": _tail(log) for log in logs}


def _tail(log: Log) -> Component:
    name = ".*".join(map(re.escape, log.path.name.split("*")))
    return {
        "type": "TAILDIR",
        "filegroups": "log",
        "filegroups.log": _literal(f"{log.path.parent}/") + "(?!(?:${env:ALIASES})$)" + name,
        "headers.log.category": log.category,
        "positionFile": f"positions/{log.category}.json",
        "writePosInterval": 500,
        "batchSize": 500,
        "maxBatchCount": 10,
        "backoffSleepIncrement": _POLL_MS,
        "maxBackoffSleep": _POLL_MS,
        # What a renamed file still holds is read when it is closed as idle.
        "idleTimeout": 10_000,
        "interceptors": "cut host",
        **_CUT,
        **_HOST,
    }


def queue() -> dict[str, Component]:
    """Whole files that `start` has put in the queue, each named after its category."""
    source = {
        "type": "spooldir",
        "spoolDir": "queue",
        "recursiveDirectorySearch": "true",
        "deletePolicy": "immediate",
        "basenameHeader": "true",
        "basenameHeaderKey": "category",
        "inputCharset": _BYTES,
        "deserializer.outputCharset": _BYTES,
        "deserializer.maxLineLength": CUT_AT + 1,
        "batchSize": 500,
        "interceptors": "host",
    }
    return {"queue": source | _HOST}


def from_agents(listen: Address, agents: Sequence[str]) -> dict[str, Component]:
    rules = [f"allow:ip:{_as_java_writes(agent)}" for agent in agents]
    source = {
        "type": "avro",
        "bind": listen.host,
        "port": listen.port,
        "ssl": "true",
        "keystore": f"{BUNDLE}/{KEYSTORE}",
        "keystore-type": "PKCS12",
        "keystore-password": PASSWORD,
        "ipFilter": "true",
        "ipFilterRules": ",".join([*rules, "deny:ip:*"]),
        "interceptors": "cut",
    }
    return {"agents": source | _CUT}


def to_relay(relay: Address) -> Component:
    return {
        "type": "avro",
        "hostname": relay.host,
        "port": relay.port,
        "batch-size": _AGENT_BATCH,
        "request-timeout": 120_000,
        "ssl": "true",
        "truststore": f"{BUNDLE}/{TRUSTSTORE}",
        "truststore-type": "PKCS12",
        "truststore-password": PASSWORD,
    }


def to_kafka(topic: str, connection: Mapping[str, str]) -> Component:
    producer = {
        **{name: _literal(value) for name, value in connection.items()},
        "acks": "all",
        "enable.idempotence": "true",
        # The producer's own retries store nothing twice. If it gave up, Flume's retry would.
        "max.block.ms": _FOR_EVER,
        "delivery.timeout.ms": _FOR_EVER,
        "compression.type": "lz4",
        "batch.size": 256 * 1024,
        # The sink flushes each of its batches, so this delays nothing.
        "linger.ms": 1000,
    }
    return {
        "type": "org.apache.flume.sink.kafka.KafkaSink",
        "kafka.bootstrap.servers": producer.pop("bootstrap.servers"),
        "kafka.topic": topic,
        "allowTopicOverride": "false",
        "flumeBatchSize": _KAFKA_BATCH,
        "header.host": "host",
        "header.category": "category",
        **{f"kafka.producer.{name}": value for name, value in producer.items()},
    }


def _literal(value: str) -> str:
    return value.replace("${", "$${")


def _as_java_writes(agent: str) -> str:
    try:
        address = ip_address(agent)
    except ValueError:
        if re.fullmatch(r"([0-9]{1,3}\.){1,3}\*", agent):
            return agent
        raise UsageError(f"agent {agent}: give an IP address, or a block like 10.1.2.*") from None
    if isinstance(address, IPv6Address):
        return ":".join(f"{int(group, 16):x}" for group in address.exploded.split(":"))
    return str(address)
