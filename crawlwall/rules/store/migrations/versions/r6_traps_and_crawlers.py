"""The rule tables for traps and declared crawlers."""

from sqlalchemy import types as sql

from crawlwall.rules.store.migrations.versions.r1_rule_tables import WORD, preset, required, section

revision = "6"
down_revision = "5"


def upgrade() -> None:
    section(
        "traps",
        "pages that only hidden links lead to",
        preset("field", WORD, "path"),
        required("pattern", sql.Text),
    )
    section(
        "crawlers",
        "how a category of declared crawlers, or one by name, is treated",
        required("treatment", WORD),
    )
