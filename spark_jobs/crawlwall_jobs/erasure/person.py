"""Whom to erase, as someone typed it. This needs no Spark."""

import re
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Self

from crawlwall.decisions.groups import is_group
from crawlwall.decisions.keys import Target
from crawlwall.model.errors import UsageError
from crawlwall.model.policies import Scope

_ERASED = "[erased]"
_LONGEST = 1000
_FEWEST_DIGITS = 7
_ADDRESS = re.compile(
    r"(?i)(?<![\w.])(?:(?:::ffff:)?\d+(?:\.\d+){3}|[\da-f]*(?::[\da-f]*){2,8})(?:/\d+)?"
)
_YEAR, _MONTH, _DAY = r"(?:19|20)\d\d", "(?:0[1-9]|1[0-2])", r"(?:0[1-9]|[12]\d|3[01])"
_SHARED_NUMBERS = (
    rf"(?:{_YEAR}[ -]+\d\d?[ -]+\d\d?|\d\d?[ -]+\d\d?[ -]+{_YEAR})(?:\D.*)?",
    rf"{_YEAR}{_MONTH}{_DAY}(?:(?:\d\d){{0,3}}|[ -].*)",
    rf"(?:{_DAY}{_MONTH}|{_MONTH}{_DAY}|{_YEAR}[ -]+){_YEAR}",
    r"1[5-9]\d{6}00(?:000)?",  # A midnight, in seconds or milliseconds since 1970.
    r"-?\d{4,5}000|\d{1,3}(?: \d{3})? 000",  # A round amount.
    r"[0 -]+",
)
"""Dates, with or without a time, and other values that many people's fields hold."""


class Kind(StrEnum):
    ADDRESS = auto()
    USER = auto()
    CONTACT = auto()


@dataclass(frozen=True)
class Person:
    kind: Kind
    value: str

    @classmethod
    def parse(cls, kind: Kind, text: str) -> Self:
        text = text.strip()
        if not 0 < len(text) <= _LONGEST or not text.isprintable():
            raise UsageError(f"give the {kind} as one line of 1 to {_LONGEST:,} characters")
        if kind is Kind.ADDRESS:
            return cls(kind, str(_one_address(text)))
        if kind is Kind.CONTACT:
            _require_contact(text)
        return cls(kind, text)

    @property
    def keys(self) -> list[str]:
        """Of its client, and of a network that is no larger."""
        if self.kind is not Kind.ADDRESS:
            return []
        key = Target.parse(self.value).key
        return [key] if "/" in key else [key, f"{key}/32"]

    def unnamed(self, text: str) -> str:
        """A note or a reason without the person."""
        if self.kind is Kind.ADDRESS:
            return _ADDRESS.sub(lambda found: _ERASED if self._is(found[0]) else found[0], text)
        return re.sub(rf"(?i)(?<![\w.]){re.escape(self.value)}(?!\.?\w)", _ERASED, text)

    def _is(self, address: str) -> bool:
        for spelling in (address, address.removesuffix(":")):
            with suppress(UsageError):
                return Target.parse(spelling).key in self.keys
        return False


def _require_contact(text: str) -> None:
    """Any other text could be a city, a date or a fare, and would take everybody's rows with it."""
    if re.fullmatch(r"[^@\s]+@[^@\s]+", text):
        return
    if (
        not re.fullmatch(r"\+?[0-9 ()-]+[Xx]?", text)
        or sum(map(str.isdigit, text)) < _FEWEST_DIGITS
    ):
        raise UsageError("a contact is an e-mail address, a phone number or an ID number")
    if any(re.fullmatch(shared, text.strip("() ")) for shared in _SHARED_NUMBERS):
        raise UsageError("that could be a date or an amount, which many people's rows hold")


def _one_address(text: str) -> Target:
    with suppress(UsageError):
        if not is_group(text) and (target := Target.parse(text)).scope is Scope.CLIENT:
            return target
    raise UsageError(
        "give one IPv4 or IPv6 address, not a range, a group or a name. For others, there are "
        "--user and --contact"
    )
