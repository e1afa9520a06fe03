"""The tables as they are today. A change here needs a migration.

A column's key is the model's field. Its name differs only where that is a reserved word in SQL.
"""

from typing import Any

from sqlalchemy import (
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    ForeignKey,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    true,
)
from sqlalchemy.dialects.mysql import DATETIME, MEDIUMBLOB, MEDIUMTEXT

MARK = "Crawlwall: "
"""Starts each table's comment, which tells it from another program's table of that name."""

metadata = MetaData()


def _table(name: str, comment: str, *columns: Any) -> Table:
    return Table(
        name,
        metadata,
        *columns,
        comment=MARK + comment,
        mysql_engine="InnoDB",
        mysql_charset="utf8mb4",
        mysql_collate="utf8mb4_bin",
    )


def _needed(name: str, kind: Any, default: str | None = None, **more: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=default, **more)


def _words(name: str) -> Column[Any]:
    return Column(name, MEDIUMTEXT, comment="Separated by commas", info={"words": True})


def _id() -> Column[Any]:
    return Column("id", Integer, primary_key=True)


def _enabled() -> Column[Any]:
    return Column("enabled", Boolean, nullable=False, server_default=true())


def _entries(name: str, comment: str, *columns: Column[Any]) -> Table:
    unique_name = _needed("name", String(100), unique=True)
    return _table(name, comment, _id(), unique_name, *columns, _enabled(), Column("note", Text))


def _owner(name: str, table: Table) -> Column[Any]:
    key = ForeignKey(table.c.name, ondelete="CASCADE", onupdate="CASCADE")
    return Column(name, String(100), key, key="owner", nullable=False)


def _match() -> list[Column[Any]]:
    return [_needed("field", String(20), "path"), _needed("pattern", Text)]


def _position() -> Column[Any]:
    return Column("position", Integer, comment="The lowest is tried first, and NULL last")


settings = _table(
    "rule_settings",
    "one row, of what applies to all rules",
    Column("id", Integer, primary_key=True, autoincrement=False, server_default="1"),
    _needed("name", String(100), "custom"),
    _needed("ipv4_network_prefix", Integer, "24"),
    _needed("ipv6_network_prefix", Integer, "48"),
    _needed("short_gap", String(30), "2s"),
    _words("session_cookies"),
    _words("user_cookies"),
    _words("query_fields"),
    CheckConstraint("id = 1"),
)
sites = _table(
    "sites",
    "hosts that are judged together",
    _id(),
    _needed("name", String(100), unique=True),
    _words("hosts"),
)
filters = _entries("filters", "requests that are not counted", *_match())
critical_pages = _entries("critical_pages", "pages that crawlers come for", *_match())
traps = _entries("traps", "pages that only hidden links lead to", *_match())
tags = _entries(
    "tags",
    "labels for requests; within a group the first match wins",
    _position(),
    _needed("tag_group", String(100), key="group"),
    _needed("value", String(100)),
    *_match(),
    Column("occurrences", Integer),
)
extractors = _entries(
    "extractors",
    "fields taken from requests; the first value wins",
    _position(),
    _needed("into_field", String(100), key="into"),
    Column("path", Text),
    _needed("source", String(20), "query"),
    Column("parameter", String(100)),
    Column("json_path", String(200)),
    Column("xml_path", String(200)),
)
known_offenders = _entries("known_offenders", "lists of addresses, which are in offender_ranges")
offender_ranges = _table(
    "offender_ranges",
    "the addresses on each list of known offenders",
    _id(),
    _owner("list_name", known_offenders),
    _needed("cidr", String(100)),
)
exemptions = _entries(
    "exemptions",
    "requests that are never judged, by path, header or exemption_ranges",
    _needed("reason", Text),
    Column("path", Text),
    Column("header", String(100)),
    Column("secret_sha256", String(64), comment="SHA2('the secret', 256)"),
    Column("expires", DateTime, comment="UTC"),
    _words("sites"),
)
exemption_ranges = _table(
    "exemption_ranges",
    "the addresses of each exemption",
    _id(),
    _owner("exemption", exemptions),
    _needed("cidr", String(100)),
)
crawlers = _entries(
    "crawlers",
    "how a category of declared crawlers, or one by name, is treated",
    _needed("treatment", String(20)),
)
policies = _entries(
    "policies",
    "what is done when the weights of policy_rules reach a threshold",
    _needed("scope", String(20), "client"),
    _needed("window_length", String(30), key="window"),
    _needed("slide", String(30)),
    _needed("threshold", Integer, "1"),
    _needed("action", String(20)),
    _needed("duration", String(30), "1h"),
    _words("sites"),
)
policy_rules = _table(
    "policy_rules",
    "the rules of each policy",
    _id(),
    _owner("policy", policies),
    _needed("indicator", String(100)),
    Column("above", Integer),
    Column("below", Integer),
    _needed("weight", Integer, "1"),
    _enabled(),
)

SECTIONS = (
    *(sites, filters, critical_pages, traps, tags, extractors),
    *(known_offenders, exemptions, crawlers, policies),
)
"""Each is named after its section of a rule set."""
PARTS = {
    known_offenders: ("ranges", offender_ranges),
    exemptions: ("ranges", exemption_ranges),
    policies: ("rules", policy_rules),
}
"""The field of an entry that has a table of its own."""

versions = _table(
    "rule_versions",
    "what was published; never edit",
    Column("number", Integer, primary_key=True, autoincrement=False),
    _needed("published_at", DATETIME(fsp=6), comment="UTC"),
    _needed("author", String(100)),
    _needed("route", String(20)),
    _needed("note", Text),
)
contents = _table(
    "rule_contents",
    "each version as compressed JSON, in pieces; never edit",
    Column("number", Integer, ForeignKey(versions.c.number), primary_key=True),
    Column("piece", Integer, primary_key=True, autoincrement=False),
    _needed("content", MEDIUMBLOB),
)
modes = _table(
    "policy_modes",
    "where a policy enforces; use crawlwall mode",
    Column("site", String(255), primary_key=True),
    Column("policy", String(100), primary_key=True),
    _needed("mode", String(20)),
)
failure = _table(
    "rule_failure",
    "why the tables could not be published, until something is",
    Column("failed_at", DateTime, primary_key=True, comment="UTC"),
    _needed("message", MEDIUMTEXT),
)
