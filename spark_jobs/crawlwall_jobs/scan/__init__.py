"""A scan in stages that share only a folder: clean, validate, measure, score, report."""
