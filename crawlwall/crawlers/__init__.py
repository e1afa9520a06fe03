"""Crawlers that say who they are: their names, and their published ranges."""
