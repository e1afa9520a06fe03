"""The trigger form of `crawlwall_import`: one Param for each field of Import."""

from airflow.sdk import Param

_TABLE, _COLUMNS, _INCREMENTS = "Table", "Columns", "Increments"


def _text(title: str, description: str, section: str) -> Param:
    return Param(None, description, title=title, type=["null", "string"], section=section)


def _columns(title: str, description: str) -> Param:
    described = f"One on each line. {description}"
    kind = ["null", "array"]
    return Param(
        None, described, title=title, type=kind, items={"type": "string"}, section=_COLUMNS
    )


FORM = {
    "connection": _text(
        "Connection", "The id of a MySQL Connection. Its login need only read.", _TABLE
    ),
    "table": _text(
        "Table", "If this and the Connection are empty, those of the setting imports.", _TABLE
    ),
    "name": _text("Name in the lake", "It follows imported_. If empty, the table's own.", _TABLE),
    "splits": Param(
        4,
        "How many parts are read, as many at once as Spark has cores.",
        title="Splits",
        type="integer",
        minimum=1,
        maximum=64,
        section=_TABLE,
    ),
    "keep": _columns("Readable", "Every other column arrives as a token."),
    "addresses": _columns("IP addresses", "They arrive spelt as the clients of requests are."),
    "cookies": _columns(
        "Cookie values", "Each gets a second token, which joins with nginx's events."
    ),
    "time_zone": _text("Time zone", "Of DATETIME columns, such as Asia/Shanghai.", _COLUMNS),
    "changed": _text(
        "Changed",
        "A time or number that grows when a row is written. If empty, all is copied.",
        _INCREMENTS,
    ),
    "overlap": _text(
        "Overlap", "Longer than any transaction at the source. If empty, 2h.", _INCREMENTS
    ),
    "deletions": Param(
        True,
        "Also read every key, to find the rows that are gone.",
        title="Follow deletions",
        type="boolean",
        section=_INCREMENTS,
    ),
    "whole": Param(
        False, "Copy everything anew.", title="Whole", type="boolean", section=_INCREMENTS
    ),
}
