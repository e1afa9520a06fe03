"""The ledger of decisions, modes and the audit trail."""

from alembic import op

revision = "2"
down_revision = "1"


def create(name: str, comment: str, body: str) -> None:
    """Indexes and all in one statement, so that an interrupted upgrade can be run again."""
    options = f"ENGINE=InnoDB CHARSET=utf8mb4 COLLATE=utf8mb4_bin COMMENT='Crawlwall: {comment}'"
    op.execute(f"CREATE TABLE IF NOT EXISTS {name} ({body}) {options}")


def upgrade() -> None:
    create(
        "policy_modes",
        "where a policy enforces; use crawlwall mode",
        """
        site VARCHAR(255) NOT NULL,
        policy VARCHAR(100) NOT NULL,
        mode VARCHAR(20) NOT NULL,
        PRIMARY KEY (site, policy)
        """,
    )
    create(
        "ledger_decisions",
        "every decision, with times in UTC; never edit",
        """
        id BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
        reference VARCHAR(32) NOT NULL,
        site VARCHAR(255) NOT NULL,
        scope VARCHAR(20) NOT NULL,
        decided_key VARCHAR(64) NOT NULL,
        prefix VARCHAR(5) COMMENT 'Of a network: IP version and length, such as 4/24',
        action VARCHAR(20) NOT NULL,
        state VARCHAR(20) NOT NULL,
        origin VARCHAR(20) NOT NULL,
        decided_at DATETIME(3) NOT NULL,
        until DATETIME(3) NOT NULL,
        repeats INTEGER NOT NULL,
        policy VARCHAR(100),
        rule_set VARCHAR(120),
        window_start DATETIME(3),
        change_id BIGINT NOT NULL COMMENT 'The row of ledger_audit that last changed it',
        UNIQUE KEY by_reference (reference),
        KEY by_key (decided_key, until),
        KEY by_state (
            state, until, id, site, scope, decided_key, action, reference,
            origin, policy, rule_set, decided_at
        ) COMMENT 'Rebuilding Redis and counting read nothing else',
        KEY by_change (change_id),
        KEY by_prefix (prefix, until),
        KEY by_time (decided_at),
        KEY by_site (site, decided_at)
        """,
    )
    create(
        "ledger_evidence",
        "why each decision was made; never edit",
        """
        id BIGINT NOT NULL PRIMARY KEY,
        detail MEDIUMTEXT NOT NULL COMMENT 'JSON',
        FOREIGN KEY (id) REFERENCES ledger_decisions (id) ON DELETE CASCADE
        """,
    )
    create(
        "ledger_audit",
        "every change to decisions and modes; never edit",
        """
        id BIGINT NOT NULL PRIMARY KEY COMMENT 'Grows in the order of commits',
        changed_at DATETIME(3) NOT NULL COMMENT 'UTC',
        author VARCHAR(100) NOT NULL,
        routine BOOL NOT NULL,
        verb VARCHAR(20) NOT NULL,
        what TEXT NOT NULL,
        why TEXT NOT NULL,
        KEY by_routine (routine)
        """,
    )
    create(
        "ledger_sites",
        "what the breaker knows of each site; never edit",
        """
        site VARCHAR(255) NOT NULL,
        origin VARCHAR(20) NOT NULL,
        seen_at DATETIME(3) NOT NULL COMMENT 'UTC',
        clients BIGINT NOT NULL,
        stopped DOUBLE NOT NULL,
        PRIMARY KEY (site, origin)
        """,
    )
