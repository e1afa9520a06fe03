"""The checks on a source, as data. Adding one is one entry here, and any figure it needs."""

from collections.abc import Mapping
from dataclasses import dataclass

from crawlwall.model.lines import VISITOR_MADE, Reason
from crawlwall.model.quality import SourceProfile

TOLERATED_PERCENT = 10
TOLERATED_LINES = 5
"""So that a cut first or last line does not fail a short file."""


def figures(profile: SourceProfile, *, streamed: bool = False) -> dict[str, int]:
    """A source's row in the validated frame. It holds no text, so no name reaches a renderer.

    A `streamed` profile is of some stretch of a source, which may be as short as one line.
    """
    excused = set(VISITOR_MADE)
    # The rest of each cut body arrives as lines that may hold anything, perhaps in a later batch.
    if profile.rejects.get(Reason.BROKEN_BODY) or (streamed and "course" in profile.format):
        excused = set(Reason)
    visitor_made = sum(profile.rejects.get(reason, 0) for reason in excused)
    unreadable = profile.quarantined - visitor_made
    parsed = profile.kept + profile.filtered + profile.duplicates
    return {
        "lines": profile.lines,
        "accounted": parsed + profile.quarantined + profile.skipped,
        "counted": parsed + unreadable,
        "unreadable": unreadable,
        "unreadable_allowed": _tolerated(parsed + unreadable) if parsed or streamed else 0,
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
    """For a row that fails: a format string over its figures. Backticks mark what to type."""
    closes_gate: bool = True
    for_files: str = ""
    for_streams: str = ""
    """What to do about it, where that depends on how the lines came."""


AT_MOST = "expect_column_values_to_be_between"
WITHIN_ALLOWANCE = "expect_column_pair_values_a_to_be_greater_than_b"
EQUAL = "expect_column_pair_values_to_be_equal"

_SEE_QUARANTINE = 'Run `crawlwall lake sql "SELECT * FROM quarantine"` to see them.'

CHECKS = (
    Definition(
        "lines_parsed",
        f"At least {100 - TOLERATED_PERCENT}% of a source's lines can be read",
        WITHIN_ALLOWANCE,
        {"column_A": "unreadable_allowed", "column_B": "unreadable", "or_equal": True},
        "{unreadable:,} of {counted:,} lines could not be read (allowed: {unreadable_allowed:,}).",
        for_files="Run `crawlwall parse FILE` to see them with their reasons. If the server writes "
        "a format of its own, give that with `--log-format`.",
        for_streams=f"{_SEE_QUARANTINE} If the server writes a format of its own, give that in the "
        "setting `log_formats`. A container runtime's own files (Docker's json-file, "
        "`/var/log/pods`) cannot be read: ship a file that the server itself writes.",
    ),
    Definition(
        "required_fields",
        "Every request has a time, a client and a site",
        AT_MOST,
        {"column": "incomplete", "max_value": 0},
        "Requests without a time, a client or a site: {incomplete:,}.",
        for_files="Run `crawlwall parse FILE` to see which field is empty, then give "
        "`--log-format` or `--site`.",
        for_streams="Check the settings `log_formats` and `log_sites`.",
    ),
    Definition(
        "personal_data_masked",
        "A sample of the stored rows holds no unmasked personal data",
        AT_MOST,
        {"column": "unmasked", "max_value": 0},
        "Unmasked personal data is in {unmasked:,} of {sampled:,} sampled rows. Do not share this "
        "output. It is a fault in Crawlwall's masking: report it, with the values changed.",
    ),
    Definition(
        "lines_accounted",
        "Kept, filtered, quarantined, duplicate and skipped lines add up to the lines read",
        EQUAL,
        {"column_A": "accounted", "column_B": "lines"},
        "Lines read: {lines:,}; accounted for: {accounted:,}.",
        for_files="Scan a copy of the file that nothing writes to. If the counts still differ, it "
        "is a fault in Crawlwall: report it.",
        for_streams="It is a fault in Crawlwall: report it.",
    ),
    Definition(
        "no_future_times",
        "No request is dated more than an hour ahead",
        AT_MOST,
        {"column": "future", "max_value": 0},
        "Requests dated more than an hour ahead: {future:,}. Check the clock and time zone of the "
        "server that wrote them, and of this machine.",
        closes_gate=False,
    ),
    Definition(
        "no_ancient_times",
        "No request is dated before 1995",
        AT_MOST,
        {"column": "ancient", "max_value": 0},
        "Requests dated before 1995: {ancient:,}. Check the server's clock, and run "
        "`crawlwall parse FILE` on its log to see whether the right field is read as the time.",
        closes_gate=False,
    ),
    Definition(
        "few_visitor_made_rejects",
        f"Visitors made at most {TOLERATED_PERCENT}% of a source's lines unreadable",
        WITHIN_ALLOWANCE,
        {"column_A": "visitor_made_allowed", "column_B": "visitor_made", "or_equal": True},
        "What visitors sent made {visitor_made:,} of {lines:,} lines unreadable, and those "
        "requests were not judged. Log in a format that escapes its values, such as JSON, and "
        "limit the size of logged bodies.",
        closes_gate=False,
        for_files="Run `crawlwall parse FILE` to see them.",
        for_streams=_SEE_QUARANTINE,
    ),
)
