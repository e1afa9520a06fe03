"""Alembic's scripts. MySQL commits each DDL statement, so a script must be safe to run again."""
