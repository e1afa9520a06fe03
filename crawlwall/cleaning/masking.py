"""Personal data becomes a keyed hash: equal values stay equal, and none can be guessed back."""

import hashlib
from collections.abc import Sequence
from functools import reduce
from operator import or_

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from crawlwall.cleaning import personal_data
from crawlwall.logs.columns import percent_decoded, swap

_MARK = "\uffff"
_TOKEN_LETTERS = 16


def key_frame(spark: SparkSession, key: bytes) -> DataFrame:
    """The key as one row of data, for `clean`. As a literal it would show in plans and logs."""
    block = (hashlib.sha256(key).digest() if len(key) > 64 else key).ljust(64, b"\0")
    pads = {"_inner_pad": 0x36, "_outer_pad": 0x5C}
    table = pa.table({name: [bytes(byte ^ pad for byte in block)] for name, pad in pads.items()})
    return F.broadcast(spark.createDataFrame(table))


def token(value: Column) -> Column:
    """64 bits of HMAC-SHA256, in letters so that a token never looks like a number to mask."""
    number = value.startswith("1") & value.rlike(f"^{personal_data.SPACED_MOBILE}$")
    caseless = value.contains("@") | value.endswith("X")
    caseless &= value.rlike(f"^(?:{personal_data.EMAIL}|{personal_data.ID_NUMBER})$")
    spelled = (
        F.when(number, F.regexp_replace(value, "[ +-]", ""))
        .when(caseless, F.lower(value))
        .otherwise(value)
    )
    inner = F.unhex(F.sha2(F.concat(F.col("_inner_pad"), spelled.cast("binary")), 256))
    digest = F.sha2(F.concat(F.col("_outer_pad"), inner), 256).substr(1, _TOKEN_LETTERS)
    return F.concat(F.lit("~"), F.translate(digest, "0123456789", "ghijklmnop"), F.lit("~"))


def may_identify(text: Column) -> Column:
    """False when it surely holds no e-mail address, and no phone or ID number."""
    return ~text.rlike(personal_data.ordinary("@%"))


class Masker:
    """Expressions over a frame that was joined with `key_frame`."""

    def __init__(self, cookies: Sequence[str]) -> None:
        self._pattern, kept, value = personal_data.finder(cookies)
        self._marked = f"{kept}{_MARK}{value}{_MARK}"
        self._suspicions = personal_data.suspicions(cookies)

    def masked(self, text: Column) -> Column:
        """Text without personal data comes back untouched."""
        plain = swap(text, _MARK, "\ufffd")
        plain = F.when(
            text.contains("%"), percent_decoded(plain, personal_data.UNRESERVED)
        ).otherwise(plain)
        pieces = F.split(F.regexp_replace(plain, self._pattern, self._marked), _MARK)

        def rejoined(found: Column) -> Column:
            hidden = F.transform(
                found,
                lambda piece, n: F.when(n % 2 == 0, piece).otherwise(
                    F.transform(F.array(_decoded(piece)), token)[0]
                ),
            )
            return F.when(F.size(found) > 1, F.array_join(hidden, "")).otherwise(text)

        return F.when(self._suspect(text), F.transform(F.array(pieces), rejoined)[0]).otherwise(
            text
        )

    def _suspect(self, text: Column) -> Column:
        """In a plain line, only a named secret can hide."""
        possible = ~F.col("plain") | text.contains("=") | text.contains('"') | text.contains(": ")
        possible &= ~text.rlike(personal_data.ordinary())
        return possible & reduce(or_, map(text.rlike, self._suspicions))


def _decoded(value: Column) -> Column:
    """One spelling, so that a value hashes alike in a URL, a form and a cookie."""
    once = swap(F.regexp_replace(value, "%25(?=40|20|2[Bb])", "%"), "\\u0040", "@")
    is_email = once.contains("@") | once.contains("%40")
    return percent_decoded(F.when(is_email, once).otherwise(swap(once, "+", " ")))
