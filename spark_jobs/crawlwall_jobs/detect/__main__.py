"""The detect job, as a `spark-submit` application."""

import sys

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_jobs.detect.run import detect
from crawlwall_jobs.session import spark_session

if __name__ == "__main__":
    try:
        settings = load_settings()
        with spark_session(settings, connectors=True) as spark:
            print(detect(spark, settings))
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
