"""What a request shows about its sender."""

from pyspark.sql import Column
from pyspark.sql import functions as F


def is_asset() -> Column:
    """Of requests with a `filtered` column: what a page loads, rather than a page."""
    typed = F.col("response_type").rlike("^(?:image/|font/|text/css|[a-z]+/javascript)")
    return F.col("filtered") | F.coalesce(typed, F.lit(False))
