"""What can become of a log line."""

from enum import StrEnum, auto

MAX_LINE_BYTES = 128 * 1024


class Outcome(StrEnum):
    """Every line has exactly one."""

    KEPT = auto()
    FILTERED = auto()
    QUARANTINED = auto()
    DUPLICATE = auto()
    SKIPPED = auto()
    """Blank, or a header line."""


OF_REQUESTS = (Outcome.KEPT.value, Outcome.FILTERED.value)
"""The outcomes of the lines that count as requests."""


class Reason(StrEnum):
    """Why a line is in the quarantine."""

    UNRECOGNISED = "not in this file's format"
    BAD_TIME = "the time cannot be read"
    BAD_CLIENT = "the client's address cannot be read"
    TOO_LONG = f"longer than {MAX_LINE_BYTES // 1024} KiB"
    SHIFTED = "a value holds the field separator, so the fields cannot be told apart"
    BROKEN_BODY = "the message is cut short, as by a line break in its body"


VISITOR_MADE = frozenset({Reason.TOO_LONG, Reason.SHIFTED, Reason.BROKEN_BODY})
"""A visitor can cause these at will, so they never count against the quality gate."""
