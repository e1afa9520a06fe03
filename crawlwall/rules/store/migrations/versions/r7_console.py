"""The console's drafts and backtests, what it shows of the lake, and an index for its lists."""

from alembic import op
from sqlalchemy import inspect

from crawlwall.rules.store.migrations.versions.r2_ledger import create

revision = "7"
down_revision = "6"


def upgrade() -> None:
    indexes = {index["name"] for index in inspect(op.get_bind()).get_indexes("ledger_decisions")}
    if "by_site_state" not in indexes:
        columns = ["site", "state", "until", "decided_at", "policy"]
        op.create_index("by_site_state", "ledger_decisions", columns)
    create(
        "ledger_people",
        "observed decisions on clients that logged in or paid; never edit",
        """
        id BIGINT NOT NULL PRIMARY KEY,
        site VARCHAR(255) NOT NULL,
        decided_at DATETIME(3) NOT NULL COMMENT 'UTC',
        logged_in BIGINT NOT NULL COMMENT 'Clients',
        paid BIGINT NOT NULL COMMENT 'Clients',
        KEY by_site (site, decided_at),
        FOREIGN KEY (id) REFERENCES ledger_decisions (id) ON DELETE CASCADE
        """,
    )
    create(
        "rule_drafts",
        "what each user has edited in the console and not published; never edit",
        """
        author VARCHAR(100) NOT NULL PRIMARY KEY,
        based_on INTEGER NOT NULL,
        content LONGBLOB NOT NULL COMMENT 'As in rule_contents'
        """,
    )
    create(
        "rule_backtests",
        "drafts that were tried on the lake; never edit",
        """
        id CHAR(32) NOT NULL PRIMARY KEY,
        asked_at DATETIME(3) NOT NULL COMMENT 'UTC',
        author VARCHAR(100) NOT NULL,
        based_on INTEGER NOT NULL,
        digest VARCHAR(64) NOT NULL,
        hours INTEGER NOT NULL,
        content LONGBLOB NOT NULL COMMENT 'As in rule_contents',
        result MEDIUMTEXT COMMENT 'JSON',
        failure TEXT,
        KEY by_time (asked_at)
        """,
    )
    create(
        "ingest_examples",
        "a few of the latest quarantined lines for each reason, masked",
        """
        reason VARCHAR(255) NOT NULL,
        place INTEGER NOT NULL,
        batch BIGINT NOT NULL,
        stored_at DATETIME(6) NOT NULL COMMENT 'UTC',
        source VARCHAR(255) NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (reason, place)
        """,
    )
