"""From requests to indicators and findings."""
