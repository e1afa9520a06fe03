"""The rule tables and their versions."""

from typing import Any

from alembic import op
from sqlalchemy import CheckConstraint, Column, ForeignKey, Table, true
from sqlalchemy import types as sql
from sqlalchemy.dialects import mysql

revision = "1"
down_revision = None

NAME, WORD, DURATION = sql.String(100), sql.String(20), sql.String(30)


def create(name: str, comment: str, *columns: Any) -> Table:
    options = {"engine": "InnoDB", "charset": "utf8mb4", "collate": "utf8mb4_bin"}
    dialect: dict[str, Any] = {f"mysql_{key}": value for key, value in options.items()}
    return op.create_table(
        name, *columns, comment=f"Crawlwall: {comment}", if_not_exists=True, **dialect
    )


def key(name: str, *constraints: Any, **more: Any) -> Column[Any]:
    return Column(name, sql.Integer, *constraints, primary_key=True, **more)


def required(name: str, kind: Any, *constraints: Any, **more: Any) -> Column[Any]:
    return Column(name, kind, *constraints, nullable=False, **more)


def preset(name: str, kind: Any, default: Any) -> Column[Any]:
    return required(name, kind, server_default=default)


def words(*names: str) -> list[Column[Any]]:
    return [Column(name, mysql.MEDIUMTEXT, comment="Separated by commas") for name in names]


def section(name: str, comment: str, *columns: Any) -> None:
    first = key("id"), required("name", NAME, unique=True)
    last = preset("enabled", sql.Boolean, true()), Column("note", sql.Text)
    create(name, comment, *first, *columns, *last)


def part(name: str, comment: str, owner: str, table: str, *columns: Any) -> None:
    follows = ForeignKey(f"{table}.name", ondelete="CASCADE", onupdate="CASCADE")
    create(name, comment, key("id"), required(owner, NAME, follows), *columns)


def upgrade() -> None:
    _cleaning()
    _judging()
    _versions()


def _cleaning() -> None:
    def match() -> list[Column[Any]]:
        return [preset("field", WORD, "path"), required("pattern", sql.Text)]

    order = "The lowest is tried first, and NULL last"
    create(
        "rule_settings",
        "one row, of what applies to all rules",
        key("id", autoincrement=False, server_default="1"),
        preset("name", NAME, "custom"),
        preset("ipv4_network_prefix", sql.Integer, "24"),
        preset("ipv6_network_prefix", sql.Integer, "48"),
        preset("short_gap", DURATION, "2s"),
        *words("session_cookies", "user_cookies", "query_fields"),
        CheckConstraint("id = 1"),
    )
    site = key("id"), required("name", NAME, unique=True), *words("hosts")
    create("sites", "hosts that are judged together", *site)
    section("filters", "requests that are not counted", *match())
    section("critical_pages", "pages that crawlers come for", *match())
    section(
        "tags",
        "labels for requests; within a group the first match wins",
        Column("position", sql.Integer, comment=order),
        required("tag_group", NAME),
        required("value", NAME),
        *match(),
        Column("occurrences", sql.Integer),
    )
    section(
        "extractors",
        "fields taken from requests; the first value wins",
        Column("position", sql.Integer, comment=order),
        required("into_field", NAME),
        Column("path", sql.Text),
        preset("source", WORD, "query"),
        Column("parameter", NAME),
        Column("json_path", sql.String(200)),
        Column("xml_path", sql.String(200)),
    )


def _judging() -> None:
    section("known_offenders", "lists of addresses, which are in offender_ranges")
    part(
        "offender_ranges",
        "the addresses on each list of known offenders",
        "list_name",
        "known_offenders",
        required("cidr", NAME),
    )
    section(
        "exemptions",
        "requests that are never judged, by path, header or exemption_ranges",
        required("reason", sql.Text),
        Column("path", sql.Text),
        Column("header", NAME),
        Column("secret_sha256", sql.String(64), comment="SHA2('the secret', 256)"),
        Column("expires", sql.DateTime, comment="UTC"),
        *words("sites"),
    )
    cidr = required("cidr", NAME)
    part("exemption_ranges", "the addresses of each exemption", "exemption", "exemptions", cidr)
    section(
        "policies",
        "what is done when the weights of policy_rules reach a threshold",
        preset("scope", WORD, "client"),
        required("window_length", DURATION),
        required("slide", DURATION),
        preset("threshold", sql.Integer, "1"),
        required("action", WORD),
        preset("duration", DURATION, "1h"),
        *words("sites"),
    )
    part(
        "policy_rules",
        "the rules of each policy",
        "policy",
        "policies",
        required("indicator", NAME),
        Column("above", sql.Integer),
        Column("below", sql.Integer),
        preset("weight", sql.Integer, "1"),
        preset("enabled", sql.Boolean, true()),
    )


def _versions() -> None:
    create(
        "rule_versions",
        "what was published; never edit",
        key("number", autoincrement=False),
        required("published_at", mysql.DATETIME(fsp=6), comment="UTC"),
        required("author", NAME),
        required("route", WORD),
        required("note", sql.Text),
    )
    create(
        "rule_contents",
        "each version as compressed JSON, in pieces; never edit",
        key("number", ForeignKey("rule_versions.number")),
        key("piece", autoincrement=False),
        required("content", mysql.MEDIUMBLOB),
    )
    create(
        "rule_failure",
        "why the tables could not be published, until something is",
        Column("failed_at", sql.DateTime, primary_key=True, comment="UTC"),
        required("message", mysql.MEDIUMTEXT),
    )
