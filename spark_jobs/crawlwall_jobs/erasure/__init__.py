"""Removing one person from all that Crawlwall stores."""
