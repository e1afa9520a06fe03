"""Compact the lake and apply its retention, as a `spark-submit` application."""

import sys

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_jobs.maintenance.run import maintain

if __name__ == "__main__":
    try:
        for line in maintain(load_settings()):
            print(line, flush=True)
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
