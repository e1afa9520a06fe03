"""Crawlwall's logic: parse, clean, measure and score."""
