"""The daily reports, and the traffic of the last minutes."""

from crawlwall.rules.store.migrations.versions.r2_ledger import create

revision = "4"
down_revision = "3"

_DAY = "day DATE NOT NULL, site VARCHAR(255) NOT NULL"
_SPLIT = """
    tag VARCHAR(100) NOT NULL COMMENT 'A tag group, * for the first two together, or empty',
    tag_value VARCHAR(255) NOT NULL,
    visitor VARCHAR(10) NOT NULL
"""
_COST = "requests refused bytes timed duration_ms"


def _counts(names: str) -> str:
    return ", ".join(f"{name} BIGINT NOT NULL" for name in names.split())


def upgrade() -> None:
    create(
        "report_progress",
        "how far the reports have come",
        "job VARCHAR(20) NOT NULL PRIMARY KEY, state TEXT NOT NULL COMMENT 'JSON'",
    )
    create(
        "report_periods",
        "requests in each five minutes",
        f"""
        start DATETIME NOT NULL COMMENT 'UTC',
        site VARCHAR(255) NOT NULL,
        server VARCHAR(200) NOT NULL COMMENT 'Empty for all servers together',
        {_counts("people verified declared stopped refused")},
        peak_connections INTEGER NOT NULL,
        PRIMARY KEY (start, site, server),
        KEY by_server (server, site, start)
        """,
    )
    create(
        "report_days",
        "each day that has reports",
        f"""
        day DATE NOT NULL PRIMARY KEY,
        time_zone VARCHAR(64) NOT NULL,
        made_at DATETIME(6) NOT NULL COMMENT 'UTC',
        changed_at DATETIME(6) NOT NULL COMMENT 'UTC; erasure and expiry move it too',
        first_batch BIGINT,
        {_counts("orders_digest format")}
        """,
    )
    create(
        "report_traffic",
        "traffic by server and visitor",
        f"""
        {_DAY}, server VARCHAR(200) NOT NULL, visitor VARCHAR(10) NOT NULL,
        {_counts(_COST)}, peak_connections INTEGER NOT NULL,
        PRIMARY KEY (day, site, server, visitor)
        """,
    )
    create(
        "report_crawlers",
        "what each crawler cost",
        f"""
        {_DAY}, category VARCHAR(50) NOT NULL, operator VARCHAR(100) NOT NULL,
        crawler VARCHAR(100) NOT NULL, {_counts(_COST)},
        PRIMARY KEY (day, site, category, operator, crawler)
        """,
    )
    create(
        "report_funnel",
        "sessions that got at least as far as each step",
        f"""
        {_DAY}, {_SPLIT}, step VARCHAR(100) NOT NULL, {_counts("position sessions")},
        PRIMARY KEY (day, site, tag, tag_value, visitor, step)
        """,
    )
    create(
        "report_demand",
        "queries and bookings",
        f"""
        {_DAY}, {_SPLIT}, {_counts("queries looks bookings payments clients minutes peak")},
        PRIMARY KEY (day, site, tag, tag_value, visitor)
        """,
    )
    create(
        "report_orders",
        "orders, from an imported table",
        f"""
        {_DAY}, visitor VARCHAR(10) NOT NULL, {_counts("bookings payments")},
        PRIMARY KEY (day, site, visitor)
        """,
    )
    create(
        "report_targets",
        "the most crawled routes and pages",
        f"""
        {_DAY}, kind VARCHAR(10) NOT NULL, name VARCHAR(255) NOT NULL,
        {_counts("crawlers people")},
        PRIMARY KEY (kind, day, site, name),
        KEY by_day (day)
        """,
    )
    create(
        "report_holding",
        "who booked much and paid little",
        f"""
        {_DAY}, source VARCHAR(10) NOT NULL, scope VARCHAR(10) NOT NULL,
        holder VARCHAR(64) NOT NULL COMMENT 'A token, or an address block',
        {_counts("bookings payments clients")},
        PRIMARY KEY (day, site, source, scope, holder),
        KEY by_holder (holder)
        """,
    )
