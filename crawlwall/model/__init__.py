"""The types every layer shares. Nothing here imports Spark."""
