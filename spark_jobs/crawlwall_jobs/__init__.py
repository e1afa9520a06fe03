"""Jobs: read, call the pipeline's functions, write."""
