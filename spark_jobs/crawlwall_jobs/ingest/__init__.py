"""From Kafka to the lake. Importing this package imports neither Spark nor Great Expectations."""

from crawlwall_jobs.ingest.run import finish_if_idle, ingest
from crawlwall_jobs.ingest.validate import validate

__all__ = ["finish_if_idle", "ingest", "validate"]
