"""From Kafka to the lake. Importing this package imports neither Spark nor Great Expectations."""

from crawlwall_jobs.ingest.run import BRIEF_MESSAGES, backlog, ingest
from crawlwall_jobs.ingest.validate import validate

__all__ = ["BRIEF_MESSAGES", "backlog", "ingest", "validate"]
