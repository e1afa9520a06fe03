"""Values as CSV cells that a spreadsheet or terminal shows as text."""

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType, TimestampType

_CONTROL = r"[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]"
# Where the list separator is a semicolon, a spreadsheet starts a cell after each one too.
_FORMULA = r'^(?= *+[=+@-])|(?<=;)(?=[ "]*+(?:[=@]|[+-][^;]{0,80}[(|]))'


def iso_time(time: Column) -> Column:
    """UTC, with a fraction only where there is one."""
    text = F.date_format(time, "yyyy-MM-dd'T'HH:mm:ss.SSSSSS'Z'")
    return F.regexp_replace(text, r"(?:\.000)?000Z", "Z")


def as_cells(frame: DataFrame) -> DataFrame:
    cells = {}
    for field in frame.schema:
        value = F.col(field.name)
        if isinstance(field.dataType, TimestampType):
            cells[field.name] = iso_time(value)
        elif isinstance(field.dataType, StringType):
            cells[field.name] = F.regexp_replace(
                F.regexp_replace(value, _CONTROL, "\ufffd"), _FORMULA, "'"
            )
    return frame.withColumns(cells)
