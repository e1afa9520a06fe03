"""The lake: Iceberg tables, their catalog in MySQL, and the records of what filled them."""
