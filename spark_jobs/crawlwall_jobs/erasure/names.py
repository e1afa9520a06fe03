"""The names under which a person is stored."""

import re
from typing import NamedTuple

from crawlwall.cleaning.masking import masked_text, token
from crawlwall.lake import naming
from crawlwall.lake.imported import TOKEN
from crawlwall.settings import Settings
from crawlwall_edge.options import as_in_events
from crawlwall_jobs.erasure.person import Kind, Person


class Known(NamedTuple):
    names: list[str]
    """As `naming` finds them in rows."""
    tokens: list[str]
    digests: list[str]


def known_as(person: Person, settings: Settings) -> Known:
    key, value = settings.key_for_masking(), person.value
    if person.kind is Kind.USER:
        spellings = value, as_in_events(settings)(value)
        own, of_events = tokens = [token(each, key) for each in spellings]
        names = [naming.USER + own, of_events]
    else:
        # Cleaning leaves a number's country code outside its token.
        inner = re.findall(TOKEN, masked_text(value, key))
        tokens = list(dict.fromkeys([token(value, key), *inner]))
        names = [*(person.keys or [value]), *tokens]
    return Known(names, tokens, [naming.digest(name, key) for name in names])
