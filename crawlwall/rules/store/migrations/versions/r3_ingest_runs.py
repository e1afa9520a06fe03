"""The lake's catalog, what ingest runs found, and how far detection has come."""

from typing import Any

from alembic import op
from sqlalchemy import Column, ForeignKey, false, inspect
from sqlalchemy import types as sql
from sqlalchemy.dialects import mysql

from crawlwall.rules.store.migrations.versions.r1_rule_tables import create, key, preset, required

revision = "3"
down_revision = "2"

RUN, NAME, TIME = sql.CHAR(32), sql.String(255), mysql.DATETIME(fsp=6)


def upgrade() -> None:
    _catalog()
    _runs()
    create(
        "detect_progress",
        "how far the detect job has come",
        key("id", autoincrement=False),
        required("state", mysql.MEDIUMTEXT),
    )


def _names(*names: str) -> list[Column[Any]]:
    return [Column(name, NAME, primary_key=True) for name in names]


def _catalog() -> None:
    """As Iceberg's JDBC catalog defines them, in its schema V1."""
    create(
        "iceberg_tables",
        "the lake's tables, for Iceberg",
        *_names("catalog_name", "table_namespace", "table_name"),
        Column("metadata_location", sql.String(1000)),
        Column("previous_metadata_location", sql.String(1000)),
        Column("iceberg_type", sql.String(5)),
    )
    create(
        "iceberg_namespace_properties",
        "the lake's namespaces, for Iceberg",
        *_names("catalog_name", "namespace", "property_key"),
        Column("property_value", sql.String(1000)),
    )


def _runs() -> None:
    def of_run() -> Column[Any]:
        return Column(
            "run", RUN, ForeignKey("ingest_runs.id", ondelete="CASCADE"), primary_key=True
        )

    def counts(names: str) -> list[Column[Any]]:
        return [required(name, sql.BigInteger) for name in names.split()]

    create(
        "ingest_runs",
        "each run of the ingest job, and its quality",
        Column("id", RUN, primary_key=True),
        required("name", NAME),
        required("started_at", TIME),
        required("topic", NAME),
        required("position", sql.JSON),
        Column("first_batch", sql.BigInteger),
        Column("last_batch", sql.BigInteger),
        *counts("messages"),
        required("caught_up", sql.Boolean),
        Column("rule_set", NAME),
        required("unrouted", sql.Boolean),
        required("incidents", sql.JSON),
        Column("passed", sql.Boolean, comment="NULL until the gate has judged it"),
        Column("quality", sql.JSON),
    )
    # A start that was cut short may have made some, and MySQL has no IF NOT EXISTS for them.
    indexed = [index["column_names"] for index in inspect(op.get_bind()).get_indexes("ingest_runs")]
    for name in ("name", "started_at", "last_batch", "unrouted", "passed"):
        if [name] not in indexed:
            op.create_index(f"ingest_runs_{name}", "ingest_runs", [name])
    create(
        "ingest_sources",
        "what became of each source's messages in a run",
        of_run(),
        *_names("source"),
        required("format", sql.Text),
        *counts("lines kept filtered duplicates skipped quarantined"),
        required("rejects", sql.JSON),
        *counts("incomplete future ancient sampled unmasked"),
        Column("first", TIME),
        Column("last", TIME),
        preset("withheld", sql.Boolean, false()),
    )
    create(
        "ingest_servers",
        "each web server's requests in a run; a delay is Kafka's time less the request's",
        of_run(),
        *_names("server"),
        *counts("requests"),
        Column("peak_connections", sql.Integer),
        required("first_received", TIME),
        required("last_received", TIME),
        *(required(name, sql.Double) for name in ("least_delay", "delay_sum", "delay_squares")),
    )
