"""The `crawlwall` command."""
