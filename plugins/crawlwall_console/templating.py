"""The console's Jinja: that of the offline pages, with what forms and live figures need."""

import hashlib
from datetime import UTC, datetime, timedelta
from pathlib import Path

from markupsafe import Markup, escape

from crawlwall.decisions.browsing import MOST_COUNTED
from crawlwall.model.decisions import on_site
from crawlwall.model.durations import format_duration
from crawlwall.reports.templating import environment
from crawlwall.reports.wording import in_utc, moment
from crawlwall_console.spans import SPANS

_HERE = Path(__file__).parent
_UNITS = {"d": 86_400, "h": 3600, "min": 60, "s": 1}


def span(seconds: float) -> str:
    """In its largest unit of which there are two."""
    unit = next((unit for unit, size in _UNITS.items() if seconds >= 2 * size), "s")
    return f"{seconds / _UNITS[unit]:,.0f} {unit}"


def relative(time: datetime) -> Markup:
    ahead = (in_utc(time) - datetime.now(UTC)) / timedelta(seconds=1)
    text = f"in {span(ahead)}" if ahead > 0 else f"{span(-ahead)} ago"
    return Markup('<time title="{} UTC">{}</time>').format(moment(time), text)


def at_least(count: int) -> str:
    return f"{MOST_COUNTED:,}+" if count >= MOST_COUNTED else f"{count:,}"


JINJA = environment(_HERE / "templates")
STYLE = "".join(
    [str(JINJA.globals["style"]), (_HERE / "templates" / "console.css").read_text("utf-8")]
)
JINJA.globals["style_version"] = hashlib.sha256(STYLE.encode()).hexdigest()[:12]
# Any other value is cut and has its line breaks spelt out, which would spoil a link or a field.
JINJA.filters.update(whole=escape)
JINJA.filters.update(duration=format_duration, on_site=on_site, relative=relative, span=span)
JINJA.filters.update(at_least=at_least)
JINJA.globals.update(spans=SPANS, now=lambda: datetime.now(UTC))
