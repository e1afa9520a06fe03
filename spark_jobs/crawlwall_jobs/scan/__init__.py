"""A scan in five stages that share only a working folder: clean, validate, measure, score, report."""
