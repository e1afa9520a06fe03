"""Tables as CSV files, whose text a spreadsheet takes for text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from fastapi import Response

from crawlwall.model.text import printable

# Where the list separator is a semicolon, a spreadsheet starts a cell after each one too.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[ "]*+[=+@-])')


def csv_file(name: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    """`name` is without its ending."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in (heading, *rows))
    saved_as = re.sub(r"[^A-Za-z0-9.-]+", "_", name)
    headers = {"Content-Disposition": f'attachment; filename="{saved_as}.csv"'}
    return Response(text.getvalue(), media_type="text/csv", headers=headers)


def _cell(value: object) -> object:
    return _FORMULA.sub("'", printable(value)) if isinstance(value, str) else value
