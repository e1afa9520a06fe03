"""What crawlers cost: figures that jobs take from the lake and keep in MySQL."""
