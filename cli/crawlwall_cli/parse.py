"""`crawlwall parse`."""

import sys

from crawlwall.model.scan import LogOptions
from crawlwall.model.text import printable
from crawlwall.settings import load_settings
from crawlwall_cli.log_options import FormatName, LogFormat, Logs, SiteName, TrustedProxies, checked


def parse(
    logs: Logs,
    format_name: FormatName = None,
    log_format: LogFormat = None,
    trusted_proxies: TrustedProxies = None,
    site: SiteName = None,
) -> None:
    """Show how each line is read: one JSON object per request, and rejects on standard error.

    Nothing is filtered or masked.
    """
    options = checked(
        LogOptions,
        logs=logs,
        format=format_name,
        log_format=log_format,
        trusted_proxies=trusted_proxies,
        site=site,
    )
    from crawlwall_jobs.parse import run

    run(options, load_settings(), sys.stdout.buffer, _reject)
    sys.stdout.flush()


def _reject(message: str) -> None:
    """There may be millions, which Rich would take minutes to print."""
    print(printable(message), file=sys.stderr)
