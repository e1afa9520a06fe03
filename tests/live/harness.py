"""A live job on real Kafka, MariaDB and Redis, stepped by the test."""

import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from uuid import uuid4

from confluent_kafka import Producer

from crawlwall.decisions.ledger import Ledger
from crawlwall.kafka import client_config, described
from crawlwall.rules.feed import RuleFeed
from crawlwall.rules.files import Draft
from crawlwall.settings import Settings
from crawlwall_jobs.live.job import CONF, LiveJob
from tests import rows


def until(holds, meanwhile=lambda: time.sleep(0.2), seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := holds()):
        assert time.monotonic() < deadline, "it never happened"
        meanwhile()
    return result


def crawl(client, pages, *, ago=20, seconds=10, path="/page/", **values):
    """Events for so many different pages, without a referer, starting `ago` seconds ago."""
    start = datetime.now(UTC)
    return [
        rows.event(
            f"{path}{n}", client=client, start=start, second=n * seconds / pages - ago, **values
        )
        for n in range(pages)
    ]


class Harness:
    def __init__(self, spark, deployment, kafka_settings, home):
        self.deployment = deployment
        kafka = described(kafka_settings)
        self.variables = {
            **deployment.environment,
            "CRAWLWALL_HOME": str(home),
            "CRAWLWALL_KAFKA_TOPIC": f"live-{uuid4().hex}",
            "CRAWLWALL_KAFKA_PASSWORD": kafka.kafka_password.get_secret_value(),
            **{
                f"CRAWLWALL_KAFKA_{name.upper()}": getattr(kafka, f"kafka_{name}")
                for name in ("servers", "protocol", "mechanism", "user")
            },
        }
        self.settings = Settings(
            **{name[len("CRAWLWALL_") :].lower(): value for name, value in self.variables.items()}
        )
        self._spark = spark.newSession()
        for name, value in CONF.items():
            if self._spark.conf.isModifiable(name):
                self._spark.conf.set(name, value)
        self._producer = Producer(client_config(self.settings))
        self._running = ExitStack()
        # Spark looks for later tests' catalogs in whichever session was last active.
        self._running.callback(spark._jvm.SparkSession.setActiveSession, spark._jsparkSession)
        self.job = None
        self.send([""])

    def start(self):
        feed = self._running.enter_context(closing(RuleFeed.open(self.settings)))
        self.ledger = self._running.enter_context(closing(Ledger.open(self.settings)))
        self.job = LiveJob(self._spark, self.settings, feed, self.ledger)
        self._running.callback(self.job.close)

    def stop(self):
        self._running.close()

    def publish(self, rules):
        self.deployment.take(Draft(rules, None), force=True)

    def send(self, lines, key=None, **headers):
        for line in lines:
            self._producer.produce(self.settings.kafka_topic, line, key, headers=headers)
        assert not self._producer.flush(30)

    def settle(self):
        """Step until all that was sent has been judged, and give the keys decided on so far."""
        sent = datetime.now(UTC)

        def judged():
            status = self.job.status()
            # A batch's offsets are fixed a moment before it reports for them.
            return (status.reported_at - sent).total_seconds() - status.lag_seconds > 2

        until(judged, self.job.step)
        return {decision.key for decision in self.decisions()}

    def decisions(self):
        with closing(Ledger.open(self.settings)) as ledger:
            return list(ledger.changed_since())
