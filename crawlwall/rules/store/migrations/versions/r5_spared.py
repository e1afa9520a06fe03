"""The clients that decisions on groups leave alone."""

from crawlwall.rules.store.migrations.versions.r2_ledger import create

revision = "5"
down_revision = "4"


def upgrade() -> None:
    create(
        "ledger_spared",
        "when no decision on a group applied to a client, in UTC; never edit",
        """
        id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
        site VARCHAR(255) NOT NULL,
        client_key VARCHAR(64) NOT NULL,
        since DATETIME(3) NOT NULL,
        until DATETIME(3) NOT NULL,
        change_id BIGINT NOT NULL COMMENT 'The row of ledger_audit that last changed it',
        KEY by_key (client_key, until),
        KEY by_end (until, id, site, client_key),
        KEY by_change (change_id)
        """,
    )
