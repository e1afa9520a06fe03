"""What the scheduled job has learned of each site, for the live job."""

from crawlwall.rules.store.migrations.versions.r2_ledger import create

revision = "8"
down_revision = "7"


def upgrade() -> None:
    create(
        "baselines",
        "what is normal on each site now; rewritten by each detect run",
        """
        id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
        site TEXT NOT NULL,
        topic VARCHAR(40) NOT NULL,
        `key` TEXT NOT NULL,
        value BIGINT NOT NULL,
        learned_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
        """,
    )
