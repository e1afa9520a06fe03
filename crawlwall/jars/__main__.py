"""`python -m crawlwall.jars [SET...]` fetches jars ahead of their first use."""

import sys

from crawlwall.jars import jar_paths, locked
from crawlwall.model.errors import CrawlwallError
from crawlwall.settings import load_settings


def main(names: list[str]) -> None:
    if not set(names) <= set(locked()):
        sys.exit(f"the sets of jars are: {', '.join(locked())}")
    try:
        for name in names or locked():
            jar_paths(load_settings(), name)
    except CrawlwallError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main(sys.argv[1:])
