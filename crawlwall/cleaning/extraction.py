"""Values taken by rule from cookies, queries, forms, JSON and XML."""

import re
from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import quote

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.cleaning.matching import present_entries, whole_match
from crawlwall.logs.columns import after, percent_decoded, swap
from crawlwall.model.rule_set import Extractor, enabled


def cookie(names: Sequence[str]) -> Column:
    """The first of these cookies that the request has."""
    jar = F.col("cookie")
    values = [
        F.when(
            jar.contains(f"{name}="),
            _non_empty(F.regexp_extract(jar, rf'(?:^|[; ]){re.escape(name)}="?([^;" ]*+)', 1)),
        )
        for name in names
    ]
    return F.coalesce(*values, F.lit(None).cast("string"))


def with_fields(requests: DataFrame, extractors: Sequence[Extractor]) -> DataFrame:
    """Add the map `fields`. A form field that several extractors read is decoded once."""
    extractors = enabled(extractors)
    origins = list(dict.fromkeys((e.source, e.parameter, e.path) for e in extractors))
    texts = {f"_origin_{n}": _text(*origin) for n, origin in enumerate(origins)}
    values: defaultdict[str, list[Column]] = defaultdict(list)
    for extractor in extractors:
        origin = origins.index((extractor.source, extractor.parameter, extractor.path))
        values[extractor.into].append(_non_empty(_value(F.col(f"_origin_{origin}"), extractor)))
    fields = present_entries({name: F.coalesce(*found) for name, found in values.items()})
    return requests.withColumns(texts).withColumn("fields", fields).drop(*texts)


def _text(source: str, parameter: str | None, path: str | None) -> Column:
    text = F.col("body")
    if source in ("query", "referer"):
        text = after(F.col("target" if source == "query" else "referer"), "?")
    if parameter:
        names = dict.fromkeys((parameter, quote(parameter)))
        pattern = f"(?:^|&)(?:{'|'.join(map(re.escape, names))})=([^&]*+)"
        value = percent_decoded(swap(F.regexp_extract(text, pattern, 1), "+", " "))
        text = F.when(F.greatest(*(text.contains(f"{n}=") for n in names), F.lit(False)), value)
    return F.when(F.col("path").rlike(whole_match([path])), text) if path else text


def _value(text: Column, extractor: Extractor) -> Column:
    if extractor.json_path:
        return F.get_json_object(text, extractor.json_path)
    if extractor.xml_path:
        return _xml_value(text, extractor.xml_path)
    return text


def _xml_value(text: Column, path: str) -> Column:
    """The first such element or attribute.

    `from_xml` reads no DTD, so it expands no entity, and gives null for broken XML, where Spark's
    XPath functions would fail the job.
    """
    elements, _, attribute = path.partition("/@")
    root, *steps = elements.strip("/").split("/")
    leaf = f"@{attribute}" if attribute else "#text"
    schema = f"struct<`{leaf}`:string>"
    for step in reversed(steps):
        schema = f"struct<`{step}`:array<{schema}>>"
    options = {"attributePrefix": "@", "valueTag": "#text", "ignoreNamespace": "true"}
    value = F.from_xml(text, schema, options)
    for step in steps:
        value = F.get(value[step], 0)
    has_root = text.contains("<") & text.rlike(rf"<(?:[\w.-]++:)?{re.escape(root)}[\s/>]")
    return F.when(has_root, value[leaf])


def _non_empty(text: Column) -> Column:
    return F.nullif(text, F.lit(""))
