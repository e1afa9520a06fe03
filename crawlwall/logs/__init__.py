"""From files and lines to parsed requests."""
