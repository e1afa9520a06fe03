"""A MySQL column as text, and that text as a value in Spark.

The server writes every value out, so no driver guesses at a type, a zone or a zero date, and both
ends can take a checksum of the very same characters.
"""

from typing import NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as F

INTEGERS = ("tinyint", "smallint", "mediumint", "int", "bigint")
TIMES = ("date", "datetime", "timestamp")

_BINARY = (
    *("binary", "varbinary", "tinyblob", "blob", "mediumblob", "longblob", "vector"),
    *("geometry", "point", "linestring", "polygon", "geometrycollection", "geomcollection"),
    *("multipoint", "multilinestring", "multipolygon"),
)
_WIDEST_DECIMAL = 38
_WIDEST_SUMMED = 28
"""Spark widens a sum by ten digits."""


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Field(NamedTuple):
    name: str
    kind: str
    unsigned: bool
    precision: int
    scale: int
    is_counter: bool
    """AUTO_INCREMENT, so its values are nobody's personal data."""

    @property
    def value(self) -> str:
        """SQL. Adding zero undoes ZEROFILL, reads a BIT, and keeps all of a FLOAT's digits."""
        name = quoted(self.name)
        if self.kind in (*INTEGERS, "decimal", "bit", "year"):
            return f"{name} + 0"
        if self.kind in ("float", "double"):
            return f"{name} + 0e0"
        return f"HEX({name})" if self.kind in _BINARY else name

    @property
    def text(self) -> str:
        return f"CAST({self.value} AS CHAR CHARACTER SET utf8mb4)"

    @property
    def spark_type(self) -> str:
        if self.kind == "bit" or (self.kind == "bigint" and self.unsigned):
            return "decimal(20,0)"
        if self.kind in (*INTEGERS, "year"):
            return "bigint"
        if self.kind == "decimal" and self.precision <= _WIDEST_DECIMAL:
            return f"decimal({self.precision},{self.scale})"
        if self.kind in ("date", "float", "double"):
            return self.kind
        if self.kind in TIMES:
            return "timestamp"
        return "binary" if self.kind in _BINARY else "string"

    @property
    def is_summed(self) -> bool:
        return self.kind in INTEGERS or (
            self.kind == "decimal" and self.precision <= _WIDEST_SUMMED
        )

    def typed(self, text: Column, zone: str) -> Column:
        """A date that no calendar has, such as 0000-00-00, is null."""
        if self.spark_type == "binary":
            return F.unhex(text)
        value = text.try_cast(self.spark_type)
        return F.to_utc_timestamp(value, zone) if self.kind == "datetime" else value
