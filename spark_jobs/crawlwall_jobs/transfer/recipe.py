"""What becomes of each column of an imported table. Unless it is asked for, it is a token."""

import hashlib
from collections import Counter
from dataclasses import dataclass
from functools import partial
from typing import Self

import polars as pl
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning import personal_data
from crawlwall.cleaning.masking import masked, token
from crawlwall.lake.imported import CLIENT_KEY, IN_EVENTS, KEY, SHIELD, column_name
from crawlwall.logs.bridge import as_column, each_text
from crawlwall.logs.client import CLIENT_COLUMNS, clients
from crawlwall.logs.columns import only
from crawlwall.model.addresses import Shield
from crawlwall.model.errors import UsageError
from crawlwall.model.imports import Import
from crawlwall.settings import Settings
from crawlwall_edge.options import as_in_events
from crawlwall_jobs.transfer.columns import TIMES, Field, quoted
from crawlwall_jobs.transfer.reading import CHECKS, Reading
from crawlwall_jobs.transfer.server import Described, Server

_COUNTRY = rf"^\+?(?:00)?86[ -]?(?=(?:{personal_data.MOBILE}|{personal_data.SPACED_MOBILE})\z)"
"""Cleaning leaves it outside a number's token."""
_CLIENT = pa.struct(dict.fromkeys(CLIENT_COLUMNS, pa.string()))


@dataclass(frozen=True)
class Recipe:
    table: Described
    readable: list[Field]
    addresses: list[Field]
    cookies: list[Field]
    changed: Field | None
    zone: str
    settings: Settings

    @classmethod
    def of(cls, wanted: Import, server: Server, settings: Settings) -> Self:
        table = server.describe(wanted.table)
        readable, addresses, cookies = map(
            table.named, (wanted.keep, wanted.addresses, wanted.cookies)
        )
        changed = table.named([wanted.changed])[0] if wanted.changed else None
        zone = wanted.time_zone or _server_zone(server, [*readable, *filter(None, [changed])])
        recipe = cls(table, readable, addresses, cookies, changed, zone, settings)
        names = Counter(name for field in table.fields for name in recipe._names(field))
        if clash := [name for name, n in names.items() if n > 1 or name.startswith("crawlwall_")]:
            raise UsageError(
                f"{table.name} cannot have a column {clash[0]} in the lake; import a view"
            )
        if odd := [field.name for field in addresses if field.spark_type != "string"]:
            raise UsageError(f"`addresses` takes columns of text, and {odd[0]} is none")
        return recipe

    @property
    def digest(self) -> str:
        """With the masking key, since tokens of two keys must not meet in one table."""
        chosen = map(sorted, (self.readable, self.addresses, self.cookies))
        shaping = repr((self.table, *chosen, self.changed, self.zone)).encode()
        return hashlib.sha256(self.settings.key_for_masking() + shaping).hexdigest()[:16]

    def reading(self, server: Server, splits: list[str]) -> Reading:
        summed = [(field, column_name(field.name)) for field in self.readable if field.is_summed]
        return Reading(server, self.table.name, self.table.fields, splits, summed)

    def rows(self, reading: Reading, texts: DataFrame) -> DataFrame:
        columns = [self._key(reading)] if self.table.key else []
        for field in self.table.fields:
            text = reading.text_of(field)
            if field in self.addresses:
                found = as_column(_as_client, _CLIENT, text)
                values = [found[name] for name in _CLIENT.names]
            elif field in self.readable:
                values = [self._readable(field, text)]
            else:
                values = [self._token(_unless_absent(field, text))]
            if field in self.cookies:
                values.append(self._token(self._as_in_events(text)))
            columns += [v.alias(name) for v, name in zip(values, self._names(field), strict=True)]
        return texts.select(*columns, *CHECKS)

    def keys(self, reading: Reading, texts: DataFrame) -> DataFrame:
        return texts.select(self._key(reading), *CHECKS)

    def _token(self, text: Column) -> Column:
        return each_text(text, partial(token, key=self.settings.key_for_masking()))

    def _as_in_events(self, cookie: Column) -> Column:
        return each_text(F.nullif(cookie, F.lit("")), as_in_events(self.settings))

    def _key(self, reading: Reading) -> Column:
        """In JSON, so that no two keys are taken for spellings of one."""
        return self._token(F.to_json(F.array(*map(reading.text_of, self.table.key)))).alias(KEY)

    def _readable(self, field: Field, text: Column) -> Column:
        """A remark may hold a phone number, as a URL may."""
        if field.spark_type == "string" and field.kind != "decimal":
            return as_column(
                partial(masked, key=self.settings.key_for_masking()), pa.string(), text
            )
        return field.typed(text, self.zone)

    def _names(self, field: Field) -> list[str]:
        forms = ["{}", *[CLIENT_KEY, SHIELD] * (field in self.addresses)]
        return [
            f.format(column_name(field.name)) for f in forms + [IN_EVENTS] * (field in self.cookies)
        ]


def _unless_absent(field: Field, text: Column) -> Column:
    """Nothing stays nothing, or all who gave no value would look like one person."""
    value = F.regexp_replace(F.trim(text), _COUNTRY, "")
    absent = value.startswith("0000-00-00") if field.kind in TIMES else value == ""
    return F.when(~absent, value)


def _as_client(text: pl.Series) -> pl.Series:
    """Null for what is no address."""
    found = clients(text)
    return only(found["shield"].ne_missing(Shield.NAME.value), found.to_struct())


def _server_zone(server: Server, used: list[Field]) -> str:
    """A server names its zone only by an abbreviation, which is clear only if it is UTC."""
    if zoneless := [quoted(field.name) for field in used if field.kind == "datetime"]:
        (zone,) = server.one(
            "SELECT IF(@@global.time_zone = 'SYSTEM', @@system_time_zone, @@global.time_zone)"
        )
        if zone not in ("UTC", "Etc/UTC", "+00:00"):
            raise UsageError(
                f"{zoneless[0]} is a DATETIME, which has no zone, and the server's is {zone}. "
                "Give the `time_zone` that it is written in, such as Asia/Shanghai"
            )
    return "UTC"
