"""The trigger form of `crawlwall_scan`: one Param for each field of ScanOptions."""

from typing import Any

from airflow.sdk import Param


def _text(title: str, description: str, section: str | None = None) -> Param:
    place: dict[str, Any] = {"section": section} if section else {}
    return Param(None, description, title=title, type=["null", "string"], **place)


def _switch(title: str, description: str) -> Param:
    return Param(False, description, title=title, type="boolean", section="More output")


FORM = {
    "logs": Param(
        title="Logs",
        description="Files, folders or globs on Airflow's machine, one on each line, "
        "such as /var/log/nginx/access.log*",
        type="array",
        items={"type": "string"},
        minItems=1,
    ),
    "out": _text("Output folder", "If empty, a new folder under CRAWLWALL_HOME/scans."),
    "site": _text("Site", "A name for the site, if the logs do not give their hosts."),
    "trusted_proxies": Param(
        None,
        title="Trusted proxies",
        description="One on each line: an address range, private, or a CDN such as cloudflare. "
        "Only these may name the client in a forwarding header.",
        type=["null", "array"],
        items={"type": "string"},
    ),
    "preset": _text("Preset", "web or airline, in place of the published rules.", "Rules"),
    "rules": _text(
        "Rules", "A YAML file, or a version such as v12. If empty, the current version.", "Rules"
    ),
    "window": _text("Window", "Replaces every policy's window: 6s, 5m, 1h.", "Rules"),
    "slide": _text("Slide", "How far the window moves at a time.", "Rules"),
    "format": _text("Format", "A format's name. If empty, each file's is recognised.", "Format"),
    "log_format": _text("Log format", "Your nginx log_format or Apache LogFormat.", "Format"),
    "indicators": _switch("Indicators", "Also write every indicator, for each key and window."),
    "verdicts": _switch("Verdicts", "Also write what nginx would have done with each request."),
}
