"""What ingest runs found: their figures and their quality."""

revision = "3"
down_revision = "2"


def upgrade() -> None:
    pass
