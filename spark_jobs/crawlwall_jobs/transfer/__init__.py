"""Copies between a user's MySQL and Crawlwall. Importing this package does not import Spark."""

URLS = "CRAWLWALL_TRANSFER_URLS"
"""The variable in which a job gets each Connection's URL, since they hold passwords."""
