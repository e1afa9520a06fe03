"""From parsed requests to requests that are safe to store and ready to measure."""
