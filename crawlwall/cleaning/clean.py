"""Apply a rule set to parsed lines, and mask what is left of them."""

import re
from functools import partial

import polars as pl
import pyarrow as pa

from crawlwall.cleaning import extraction, listed, matching
from crawlwall.cleaning.groups import group_key
from crawlwall.cleaning.masking import masked, token
from crawlwall.cleaning.paths import has_one_path, path_of
from crawlwall.cleaning.personal_data import RARER_ENDINGS, SECRET_WORDS, secret_name
from crawlwall.logs.client import refreshed_shield
from crawlwall.logs.columns import TEXT_MAP, as_map, by_value, cases, only
from crawlwall.logs.parse import REQUEST
from crawlwall.model.addresses import Shield
from crawlwall.model.lines import Outcome
from crawlwall.model.rule_set import RuleSet, enabled

CLEANED = pa.schema(
    {
        **dict(zip(REQUEST.names, REQUEST.types, strict=True)),
        **dict.fromkeys(("client_key", "group_key", "path"), pa.string()),
        **dict.fromkeys(("direct", "critical", "trap", "known_offender"), pa.bool_()),
        **dict.fromkeys(("session", "user"), pa.string()),
        **dict.fromkeys(("tags", "fields"), pa.map_(pa.string(), pa.string())),
    }
)
"""What is stored of a request."""
FATE = pa.schema(dict.fromkeys(("outcome", "reason", "text"), pa.string()))
FREE_TEXT = ("target", "path", "referer", "user_agent", "host", "request_id", "browser_headers")
"""What a visitor can fill with anything. Cookies, other headers and bodies are not stored."""

_OWN_ID_LENGTH = 32
_RAW = ("cookie", "content_type", "body", "headers")
_DETAIL = (
    *("target", "path", "referer", "user_agent", "method", "protocol", "bytes"),
    *("cookie", "body", "browser_headers"),
)


def clean(
    parsed: pl.DataFrame, rules: RuleSet, key: bytes, *, detail_of_filtered: bool = True
) -> pl.DataFrame:
    """The rows of `parse` with the columns of `CLEANED` and `FATE`. Others pass through.

    A quarantined row has its `reason` and masked `text`. A caller that only needs to know who sent
    filtered requests can give up their detail, and saves the work of masking and storing it.
    """
    lines = parsed.with_columns(path=path_of(parsed["target"]), site=site_of(parsed["site"], rules))
    quarantined = ~lines["skip"] & lines["reason"].is_not_null()
    is_request = ~lines["skip"] & ~quarantined
    kept = is_request & ~is_filtered(lines, rules)
    outcome = cases(
        (kept, Outcome.KEPT),
        (is_request, Outcome.FILTERED),
        (quarantined, Outcome.QUARANTINED),
        (lines["skip"], Outcome.SKIPPED),
    )
    detailed = is_request if detail_of_filtered else kept
    exempt = cases((listed.is_exempt(lines, rules), Shield.EXEMPT))
    lines = lines.with_columns(
        **{name: only(detailed, lines[name]) for name in _DETAIL},
        **{name: only(quarantined, lines[name]) for name in ("text", "reason")},
        outcome=outcome,
        shield=exempt.fill_null(refreshed_shield(lines, rules.crawler_ranges)),
    )
    described = lines.with_columns(
        **labels(lines, rules, detailed), group_key=group_key(lines, kept)
    )
    return described.with_columns(**_masked(lines, rules, key)).drop(_RAW)


def is_filtered(requests: pl.DataFrame, rules: RuleSet) -> pl.Series:
    return matching.any_match(requests, rules.filters) & has_one_path(requests["target"])


def site_of(host: pl.Series, rules: RuleSet) -> pl.Series:
    return host.replace(rules.site_names) if rules.sites else host


def labels(requests: pl.DataFrame, rules: RuleSet, wanted: pl.Series) -> dict[str, pl.Series]:
    return {
        "critical": wanted & matching.any_match(requests, rules.critical_pages),
        "trap": wanted & matching.any_match(requests, rules.traps),
        "known_offender": listed.is_known_offender(requests, rules),
        "tags": only(wanted, matching.tags(requests, rules.tags)),
    }


def _masked(lines: pl.DataFrame, rules: RuleSet, key: bytes) -> dict[str, pl.Series]:
    mask = partial(masked, key=key, cookies=(*rules.session_cookies, *rules.user_cookies))
    tokens = partial(by_value, function=partial(token, key=key))
    ids = lines["request_id"]
    # The collector's ids are random, and its headers have fixed names, of which none is a secret.
    own_id = (lines["action"].is_not_null() & (ids.str.len_bytes() == _OWN_ID_LENGTH)).fill_null(
        False
    )
    columns = {
        "request_id": ids.zip_with(own_id, mask(only(~own_id, ids))),
        "browser_headers": masked(lines["browser_headers"], key, None),
        "session": tokens(extraction.cookie(lines["cookie"], rules.session_cookies)),
        "user": tokens(extraction.cookie(lines["cookie"], rules.user_cookies)),
    }
    columns |= {name: mask(lines[name]) for name in (*FREE_TEXT, "text") if name not in columns}
    columns["site"] = columns["host"].zip_with(lines["site"] == lines["host"], lines["site"])
    # Taken out of its parameter, a secret is recognised only by where it came from.
    secrets = {
        extractor.into
        for extractor in enabled(rules.extractors)
        if _names_secret(extractor.json_path or extractor.xml_path or extractor.parameter)
    }
    found = extraction.fields(lines, rules.extractors)
    hidden = {name: tokens(each) if name in secrets else mask(each) for name, each in found.items()}
    columns["fields"] = as_map(hidden) if hidden else pl.Series(dtype=TEXT_MAP).clear(len(lines))
    return columns


def _names_secret(origin: str | None) -> bool:
    """Not `code` or `key`: whoever extracts those means an airport or a search."""
    word = f"(?i:(?<![a-z0-9])(?:{'|'.join(SECRET_WORDS)}))"
    return bool(origin and re.search(f"(?:{secret_name(RARER_ENDINGS)}|{word})$", origin))
