"""The quality checks, as data. Adding one is one entry here, and any figure it needs."""

from collections.abc import Mapping
from dataclasses import dataclass

from crawlwall.model.lines import VISITOR_MADE, Reason
from crawlwall.model.quality import SourceProfile

TOLERATED_PERCENT = 10
TOLERATED_LINES = 5
"""So that a cut first or last line does not fail a short file."""


def figures(profile: SourceProfile) -> dict[str, int]:
    """A source's row in the validated frame. It holds no text, so no name reaches a renderer."""
    excused = set(VISITOR_MADE)
    if profile.rejects.get(Reason.BROKEN_BODY):
        excused = set(Reason)  # The rest of each cut body arrives as lines that may hold anything.
    visitor_made = sum(profile.rejects.get(reason, 0) for reason in excused)
    unreadable = profile.quarantined - visitor_made
    parsed = profile.kept + profile.filtered + profile.duplicates
    return {
        "lines": profile.lines,
        "accounted": parsed + profile.quarantined + profile.skipped,
        "counted": parsed + unreadable,
        "unreadable": unreadable,
        "unreadable_allowed": _tolerated(parsed + unreadable) if parsed else 0,
        "visitor_made": visitor_made,
        "visitor_made_allowed": _tolerated(parsed + profile.quarantined),
        "incomplete": profile.incomplete,
        "sampled": profile.sampled,
        "unmasked": profile.unmasked,
        "future": profile.future,
        "ancient": profile.ancient,
    }


def _tolerated(lines: int) -> int:
    return max(TOLERATED_LINES, lines * TOLERATED_PERCENT // 100)


@dataclass(frozen=True)
class Definition:
    name: str
    description: str
    expectation: str
    arguments: Mapping[str, object]
    message: str
    """For a source that fails: a format string over its figures. Backticks mark what to type."""
    closes_gate: bool = True


_AT_MOST = "expect_column_values_to_be_between"
_WITHIN_ALLOWANCE = "expect_column_pair_values_a_to_be_greater_than_b"

CHECKS = (
    Definition(
        "lines_parsed",
        f"At least {100 - TOLERATED_PERCENT}% of a source's lines can be read",
        _WITHIN_ALLOWANCE,
        {"column_A": "unreadable_allowed", "column_B": "unreadable", "or_equal": True},
        "{unreadable:,} of {counted:,} lines could not be read (allowed: {unreadable_allowed:,}). "
        "Run `crawlwall parse FILE` to see them with their reasons. If the server writes a format "
        "of its own, give that with `--log-format`.",
    ),
    Definition(
        "required_fields",
        "Every request has a time, a client and a site",
        _AT_MOST,
        {"column": "incomplete", "max_value": 0},
        "Requests without a time, a client or a site: {incomplete:,}. Run `crawlwall parse FILE` "
        "to see which field is empty, then give `--log-format` or `--site`.",
    ),
    Definition(
        "personal_data_masked",
        "A sample of the stored rows holds no unmasked personal data",
        _AT_MOST,
        {"column": "unmasked", "max_value": 0},
        "Unmasked personal data is in {unmasked:,} of {sampled:,} sampled rows. Do not share this "
        "output. It is a fault in Crawlwall's masking: report it, with the values changed.",
    ),
    Definition(
        "lines_accounted",
        "Kept, filtered, quarantined, duplicate and skipped lines add up to the lines read",
        "expect_column_pair_values_to_be_equal",
        {"column_A": "accounted", "column_B": "lines"},
        "Lines read: {lines:,}; accounted for: {accounted:,}. Scan a copy of the file that nothing "
        "writes to. If the counts still differ, it is a fault in Crawlwall: report it.",
    ),
    Definition(
        "no_future_times",
        "No request is dated more than an hour ahead",
        _AT_MOST,
        {"column": "future", "max_value": 0},
        "Requests dated more than an hour ahead: {future:,}. Check the clock and time zone of the "
        "server that wrote them, and of this machine.",
        closes_gate=False,
    ),
    Definition(
        "no_ancient_times",
        "No request is dated before 1995",
        _AT_MOST,
        {"column": "ancient", "max_value": 0},
        "Requests dated before 1995: {ancient:,}. Check the server's clock, and run "
        "`crawlwall parse FILE` to see whether the right field is read as the time.",
        closes_gate=False,
    ),
    Definition(
        "few_visitor_made_rejects",
        f"Visitors made at most {TOLERATED_PERCENT}% of a source's lines unreadable",
        _WITHIN_ALLOWANCE,
        {"column_A": "visitor_made_allowed", "column_B": "visitor_made", "or_equal": True},
        "What visitors sent made {visitor_made:,} of {lines:,} lines unreadable, and those "
        "requests were not judged. Run `crawlwall parse FILE` to see them. Log in a format that "
        "escapes its values, such as JSON, and limit the size of logged bodies.",
        closes_gate=False,
    ),
)
