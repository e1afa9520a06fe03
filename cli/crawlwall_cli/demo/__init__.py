"""The booking site of `crawlwall up --demo`, and its simulated visitors."""
