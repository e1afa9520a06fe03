"""Import tables or export the reports, as a `spark-submit` application."""

import argparse
import json
import os
import sys

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.imports import Import
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_jobs.transfer import URLS, run

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--imports", nargs="+", type=Import.model_validate_json, metavar="JSON")
    what.add_argument("--export", metavar="CONNECTION")
    given, urls = parser.parse_args(), json.loads(os.environ[URLS])
    try:
        job, argument = (run.export, given.export) if given.export else (run.imports, given.imports)
        for line in job(load_settings(), argument, urls):
            print(printable(line), flush=True)
    except CrawlwallError as error:
        sys.exit(f"Error: {printable(str(error))}")
