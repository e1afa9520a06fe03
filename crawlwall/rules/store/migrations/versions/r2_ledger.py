"""The ledger of decisions, modes and the audit trail."""

revision = "2"
down_revision = "1"


def upgrade() -> None:
    pass
