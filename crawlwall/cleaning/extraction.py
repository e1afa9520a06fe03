"""Values taken by rule from cookies, queries, forms, JSON and XML."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, partial
from urllib.parse import quote, unquote_plus
from xml.etree import ElementTree

import polars as pl
from polars import Series

from crawlwall.cleaning.matching import on_path
from crawlwall.logs.columns import by_value, cut, first_of, has, on_distinct, only
from crawlwall.model.rule_set import Extractor, enabled


def cookie(jars: Series, names: Sequence[str]) -> Series:
    """The first of these cookies that each request has."""

    def first(distinct: Series) -> Series:
        patterns = (f'(?:^|[; ]){re.escape(name)}="?([^;" ]*)' for name in names)
        return first_of(*(_non_empty(distinct.str.extract(each)) for each in patterns))

    return on_distinct(jars, first) if names and jars.count() else jars.clear(len(jars))


def fields(requests: pl.DataFrame, extractors: Sequence[Extractor]) -> dict[str, Series]:
    """By name. A form field that several extractors read is decoded once."""
    text_of = cache(partial(_text, requests))
    values: defaultdict[str, list[Series]] = defaultdict(list)
    for each in enabled(extractors):
        text = text_of(each.source, each.parameter, each.path)
        values[each.into].append(_non_empty(_value(text, each)))
    return {name: first_of(*found) for name, found in values.items()}


def _text(requests: pl.DataFrame, source: str, parameter: str | None, path: str | None) -> Series:
    text = requests["body"]
    if source in ("query", "referer"):
        text = cut(requests["target" if source == "query" else "referer"], "?")[1]
    if path:
        text = only(on_path(requests, path), text)
    if not parameter:
        return text
    names = "|".join(map(re.escape, (parameter, quote(parameter))))
    return by_value(text.str.extract(f"(?:^|&)(?:{names})=([^&]*)"), unquote_plus)


def _value(text: Series, extractor: Extractor) -> Series:
    if extractor.json_path:
        return text.str.json_path_match(re.sub(r"\.([\w-]+)", r"['\1']", extractor.json_path))
    if extractor.xml_path:
        # A DTD can make a small document huge, and zero bytes can hide one as UTF-16.
        plain = only(has(text, "<") & ~text.str.contains_any(["<!DOCTYPE", "\0"]), text)
        return by_value(plain, partial(_xml_value, extractor.xml_path))
    return text


def _xml_value(path: str, text: str) -> str | None:
    """The first such element or attribute, in any namespace."""
    elements, _, attribute = path.partition("/@")
    document = ElementTree.Element("document")
    try:
        document.append(ElementTree.fromstring(text.strip()))
    except ElementTree.ParseError:
        return None
    found = document.find(elements.replace("/", "/{*}")[1:])
    if found is None or not attribute:
        return None if found is None else (found.text or "").strip()
    return next((v for name, v in found.items() if name.rpartition("}")[2] == attribute), None)


def _non_empty(text: Series) -> Series:
    return only(text != "", text)
