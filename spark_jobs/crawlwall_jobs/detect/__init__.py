"""The scheduled job: indicators and findings for the windows that are too long to be live."""
