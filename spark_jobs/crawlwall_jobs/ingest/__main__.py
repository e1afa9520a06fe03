"""Store what is new in Kafka in the lake, as a `spark-submit` application."""

import argparse
import sys

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_jobs.ingest import ingest
from crawlwall_jobs.ingest.wording import described

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="", help="what to call this run in its record")
    try:
        for line in described(ingest(load_settings(), parser.parse_args().name)):
            print(printable(line))
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
