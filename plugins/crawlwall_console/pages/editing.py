"""Reading the rules and editing one's own draft of them: by forms, or as YAML."""

import hashlib
import json
import re
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.indicators import INDICATORS
from crawlwall.rules.changes import Plain, changes, plain
from crawlwall.rules.drafts import Working
from crawlwall.rules.files import parse_draft, to_yaml, version_number
from crawlwall.rules.store.database import OutageError
from crawlwall.rules.trial import tried
from crawlwall.rules.validation import InvalidRulesError, validate
from crawlwall_console.entry_form import DIGEST, SETTINGS, read, sections
from crawlwall_console.page import Page

router = APIRouter()

MAX_YAML_CHARS = 2**19
_SAVED = "Saved in your draft. Nothing changes until you publish it."


@router.get("/rules")
def listing(page: Page, section: str = "policies") -> Response:
    own = page.drafts.working()
    rules, base = plain(own.rules), plain(own.base)
    _require(section)
    if section == SETTINGS:
        return _form(page, own, section, "", _entry(rules, section, "") or {})
    return page.render(
        "rules/list.html",
        own=own,
        rules=rules,
        sections=sections(),
        section=section,
        published={entry["name"]: entry for entry in base[section]},
    )


@router.get("/rules/entry")
def entry(page: Page, section: str = "filters", name: str = "") -> Response:
    own = page.drafts.working()
    found = _entry(plain(own.rules), _require(section), name)
    if name and not found:
        raise HTTPException(404, f"The rules have no {name!r} among their {section}.")
    defaults = {field.name: field.default for field in sections()[section]}
    return _form(page, own, section, name, found or defaults)


@router.post("/rules/entry")
def save_entry(page: Page) -> Response:
    section, name = _require(page.field("section")), page.field("of")
    typed = read(sections()[section], page.form)
    with page.drafts.editing() as edit:
        own, rules = edit.working, plain(edit.working.rules)
        present = _entry(rules, section, name)
        if _mark(present) != page.field("was"):
            now = changes({section: []}, {section: [present]}) if present else ["It is gone."]
            lines = ["This changed after you loaded it. Save again to replace what it is now:"]
            return _form(page, own, section, name, typed, "\n".join(lines + now), 409)
        if section == SETTINGS:
            rules = {
                key: value for key, value in rules.items() if key not in (present or ())
            } | typed
        else:
            place = rules[section].index(present) if present else len(rules[section])
            rules[section][place : place + 1] = [] if page.field("remove") else [typed]
        try:
            edit.save(validate(rules, "Not saved"), own.based_on)
        except InvalidRulesError as invalid:
            return _form(page, own, section, name, typed, str(invalid), 400)
    return page.done(_SAVED, "/rules", section=section)


@router.get("/rules/yaml")
def as_yaml(page: Page) -> Response:
    own = page.drafts.working()
    text = to_yaml(own.rules)
    if not page.may_write:
        text = re.sub(f"({DIGEST}: )[^\n,}}]*", r"\1(hidden)", text)
    return _editor(page, own, text, own.based_on, too_long=len(text) > MAX_YAML_CHARS)


@router.post("/rules/yaml")
def save_yaml(page: Page) -> Response:
    text = str(page.form.get("text", "")).replace("\r\n", "\n")
    if not (shown := version_number(page.field("based_on"))):
        raise UsageError("The form does not say which version it shows.")
    with page.drafts.editing() as edit:
        own = edit.working
        try:
            draft = parse_draft(text.encode(), "Not saved")
            if own.saved not in ("", page.field("saved")):
                lines = ["Your draft changed in another window. Save again to replace it so:"]
                lines += changes(plain(own.rules), plain(draft.rules))
                return _editor(page, own, text, shown, 409, problem="\n".join(lines))
            edit.save(draft.rules, draft.based_on or shown)
        except OutageError:
            raise
        except CrawlwallError as error:
            wrong = {problem.line for problem in getattr(error, "problems", ())}
            # The form keeps the draft that it has seen, or its next save would replace another.
            seen = replace(own, saved=page.field("saved"))
            return _editor(page, seen, text, shown, 400, problem=str(error), wrong=wrong)
    return page.done(_SAVED, "/rules/draft")


@router.get("/rules/try")
def try_url(
    page: Page, url: str = "", method: str = "GET", referer: str = "", user_agent: str = ""
) -> Response:
    own, now = page.drafts.working(), datetime.now(UTC)
    asked = {"method": method, "referer": referer, "user_agent": user_agent}
    sides = {f"v{own.based_on}": own.base} | ({"Your draft": own.rules} if own.changes else {})
    trials = {name: tried(rules, url, page.site, now, **asked) for name, rules in sides.items()}
    return page.render("rules/try.html", own=own, url=url, trials=url and trials, **asked)


def _require(section: str) -> str:
    if section not in sections():
        raise HTTPException(404, f"Rules have {', '.join(sections())}.")
    return section


def _entry(rules: Plain, section: str, name: str) -> Plain | None:
    if section == SETTINGS:
        return {field.name: rules[field.name] for field in sections()[section]}
    return next((each for each in rules[section] if each["name"] == name), None)


def _mark(entry: Plain | None) -> str:
    return hashlib.sha256(json.dumps(entry).encode()).hexdigest()[:16]


def _form(
    page: Page,
    own: Working,
    section: str,
    name: str,
    entry: Plain,
    problem: str = "",
    code: int = 200,
) -> Response:
    rules = plain(own.rules)
    return page.render(
        "rules/entry.html",
        code,
        own=own,
        rules=rules,
        sections=sections(),
        section=section,
        name=name,
        entry=entry,
        was=_mark(_entry(rules, section, name)),
        problem=problem,
        indicators=INDICATORS,
    )


def _editor(
    page: Page, own: Working, text: str, based_on: int, code: int = 200, **more: Any
) -> Response:
    values = {"problem": None, "wrong": (), "too_long": False} | more
    return page.render("rules/yaml.html", code, own=own, text=text, based_on=based_on, **values)
