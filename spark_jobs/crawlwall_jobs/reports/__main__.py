"""Make the daily reports, as a `spark-submit` application."""

import argparse
import sys
from datetime import date

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_jobs.reports.run import report

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("days", nargs="*", type=date.fromisoformat, help="to make again")
    try:
        for line in report(load_settings(), parser.parse_args().days):
            print(line, flush=True)
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
