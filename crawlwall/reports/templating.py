"""The Jinja set-up of our offline pages, in which every value is shown as plain text."""

import base64
import hashlib
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from crawlwall.model.text import counted, printable
from crawlwall.reports import wording

LONGEST_VALUE = 400
_TEMPLATES = Path(__file__).parent / "templates"


def environment(*folders: Path, styles: tuple[str, ...] = ()) -> Environment:
    """For templates that extend `base.html`, with the named style sheets after `page.css`."""
    jinja = Environment(
        loader=FileSystemLoader([*folders, _TEMPLATES]),
        autoescape=True,
        finalize=_as_text,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    style = "".join((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", *styles))
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    jinja.globals.update(style=Markup(style), style_digest=f"sha256-{digest}")
    jinja.filters.update(
        clip=clip,
        counted=counted,
        listed=wording.listed,
        moment=wording.moment,
        number=wording.number,
        percent=wording.percent,
        period=wording.period,
        prose=prose,
        step=wording.step,
    )
    return jinja


def clip(text: str, limit: int = LONGEST_VALUE) -> str:
    """Printable and at most `limit` long. The middle goes, since paths differ at their end."""
    text = printable(text if len(text) <= 2 * limit else text[:limit] + text[-limit:])
    if len(text) <= limit:
        return text
    tail = limit // 4
    return f"{text[: limit - tail - 1]}…{text[-tail:]}"


def prose(sentence: str) -> Markup:
    """One of our own messages, with what stands between backticks set as code."""
    parts = printable(sentence).split("`")
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if i % 2 else part for i, part in enumerate(parts))


def _as_text(value: object) -> object:
    """Runs on every `{{ value }}` before it is escaped, so that no template can forget it."""
    if value is None:
        return "–"
    return value if isinstance(value, Markup) else clip(str(value))
