"""Measures whom the default rules stop, on labelled logs. See docs/accuracy.md."""
