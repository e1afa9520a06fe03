"""Kafka: one node that is broker and controller, and holds raw traffic for a short while."""

import logging
import os
import shutil
import uuid
from base64 import urlsafe_b64encode

from crawlwall.jars import jar_paths
from crawlwall.jars.java import SERVICE_OPTIONS, java, log_config, properties_text
from crawlwall.kafka import LOCAL_USER, client_config, java_properties, servers
from crawlwall.settings import LOOPBACK
from crawlwall_cli.stack.service import Program, Service, run_once, write_private

_PARTITIONS = 4

_INTERNAL_TOPICS = {
    "offsets.topic.replication.factor": "1",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "transaction.state.log.num.partitions": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
}

_ONE_SMALL_NODE = {
    "process.roles": "broker,controller",
    "node.id": "1",
    "num.network.threads": "2",
    "num.io.threads": "4",
    "background.threads": "2",
    "log.cleaner.dedupe.buffer.size": str(8 * 2**20),
    "group.initial.rebalance.delay.ms": "0",
    # A start waits for a few heartbeats, and after a crash for the old session's end.
    "broker.heartbeat.interval.ms": "500",
    "broker.session.timeout.ms": "5000",
    # Otherwise the controller writes and syncs an empty record twice a second.
    "metadata.max.idle.interval.ms": "0",
    # With no replica, only the disk keeps what was acknowledged through a power cut.
    "log.flush.interval.ms": "1000",
    "log.flush.scheduler.interval.ms": "1000",
}


class Kafka(Service):
    name = "kafka"
    backing = True

    @property
    def local(self) -> bool:
        return self.settings.kafka_servers is None

    @property
    def url(self) -> str:
        return f"kafka://{servers(self.settings)}/{self.settings.kafka_topic}"

    @property
    def ports(self) -> dict[str, int]:
        return {
            "kafka_port": self.settings.kafka_port,
            "kafka_controller_port": self.settings.kafka_controller_port,
        }

    def programs(self) -> list[Program]:
        # On the command line, a change in these restarts the stack.
        overrides = [f"--override={name}={value}" for name, value in self.chosen().items()]
        return [self._java(self.name, "kafka.Kafka", "server.properties", *overrides)]

    def prepare(self) -> None:
        write_private(self.folder / "log4j2.properties", log_config("org.apache.kafka.controller"))
        if not (self.folder / "data").exists():
            self._create_data()
        self._configure("data")

    def properties(self) -> dict[str, str]:
        password = self.settings.secret("kafka-password")
        login = java_properties(self.settings)["sasl.jaas.config"].removesuffix(";")
        accounts = f'{login} user_{LOCAL_USER}="{password}";'
        return {
            **_ONE_SMALL_NODE,
            **_INTERNAL_TOPICS,
            **self.chosen(),
            "listener.security.protocol.map": "BROKER:SASL_PLAINTEXT,CONTROLLER:SASL_PLAINTEXT",
            "inter.broker.listener.name": "BROKER",
            "controller.listener.names": "CONTROLLER",
            "sasl.enabled.mechanisms": "PLAIN",
            "sasl.mechanism.inter.broker.protocol": "PLAIN",
            "sasl.mechanism.controller.protocol": "PLAIN",
            "listener.name.broker.plain.sasl.jaas.config": accounts,
            "listener.name.controller.plain.sasl.jaas.config": accounts,
            "num.partitions": str(_PARTITIONS),
            "log.message.timestamp.type": "LogAppendTime",
            # Retention removes whole segments.
            "log.roll.hours": "1",
            "log.segment.bytes": str(64 * 2**20),
        }

    def chosen(self) -> dict[str, str]:
        controller = f"{LOOPBACK}:{self.settings.kafka_controller_port}"
        return {
            "listeners": f"BROKER://{servers(self.settings)},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
            "log.retention.hours": str(self.settings.kafka_retention_hours),
            "log.retention.bytes": str(self.settings.kafka_retention_gb * 2**30 // _PARTITIONS),
        }

    def _configure(self, data: str) -> None:
        # Relative, since Kafka splits this setting at commas.
        text = properties_text({**self.properties(), "log.dirs": data})
        write_private(self.folder / "server.properties", text)

    def _create_data(self) -> None:
        """Under another name at first, so that an interrupted start leaves no half cluster."""
        shutil.rmtree(self.folder / "draft", ignore_errors=True)
        self._configure("draft")
        cluster = urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        options = ("format", "--config=server.properties", f"--cluster-id={cluster}")
        run_once(self._java("Formatting Kafka's storage", "kafka.tools.StorageTool", *options))
        (self.folder / "draft").rename(self.folder / "data")

    def _java(self, name: str, *arguments: str) -> Program:
        class_path = os.pathsep.join(map(str, jar_paths(self.settings, "kafka")))
        options = ("-Xms96m", "-Xmx512m", "-Dlog4j2.configurationFile=log4j2.properties")
        command = [java(), *options, *SERVICE_OPTIONS, *arguments]
        return Program(name, command, self.folder, {"CLASSPATH": class_path})

    def problem(self, timeout: float) -> str | None:
        from confluent_kafka import KafkaError, KafkaException, Producer

        errors: list[KafkaError] = []
        silent = logging.Logger("kafka", logging.CRITICAL + 1)
        config = {
            **client_config(self.settings),
            # Asking our own broker for the topic is what creates it.
            "allow.auto.create.topics": self.local,
            "reconnect.backoff.max.ms": 200,
            "error_cb": errors.append,
            "logger": silent,
        }
        name = self.settings.kafka_topic
        try:
            client = Producer(config)
            try:
                topic = client.list_topics(name, timeout).topics[name]
            finally:
                client.poll(0)
        except KafkaException as error:
            return str((errors[0] if errors else error.args[0]).str())
        if topic.error:
            return f"topic {name}: {topic.error.str()}"
        if any(partition.leader < 0 for partition in topic.partitions.values()):
            return f"a partition of {name} has no leader"
        return None
