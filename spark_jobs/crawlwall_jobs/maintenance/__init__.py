"""Tending the lake: the decisions' copy, retention, compaction, and removing unused files."""
