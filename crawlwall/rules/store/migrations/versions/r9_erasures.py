"""Erasures, and the tombstones that keep erased people out of the lake."""

from alembic import op

from crawlwall.rules.store.migrations.versions.r2_ledger import create

revision = "9"
down_revision = "8"


def upgrade() -> None:
    create(
        "erasures",
        "every erasure, without whom it was about; never edit",
        """
        id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
        kind VARCHAR(20) NOT NULL,
        author VARCHAR(100) NOT NULL,
        why TEXT NOT NULL,
        until_us BIGINT NOT NULL COMMENT 'Later traffic is stored. Microseconds since 1970',
        finished BOOL NOT NULL,
        removed TEXT NOT NULL COMMENT 'JSON: how many rows, by place'
        """,
    )
    create(
        "erasure_tombstones",
        "keyed hashes of what named an erased person",
        """
        digest VARCHAR(64) NOT NULL,
        erasure BIGINT NOT NULL,
        PRIMARY KEY (digest, erasure),
        FOREIGN KEY (erasure) REFERENCES erasures (id) ON DELETE CASCADE
        """,
    )
    create(
        "erasure_lock",
        "writers of the lake share its row, and an erasure has it alone; never edit",
        "id INTEGER NOT NULL PRIMARY KEY",
    )
    op.execute("INSERT IGNORE INTO erasure_lock VALUES (1)")
