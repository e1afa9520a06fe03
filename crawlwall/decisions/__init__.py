"""From findings to decisions, and what those do to requests."""
