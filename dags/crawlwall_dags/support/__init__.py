"""What the DAG files share or would be cluttered by. Airflow looks for no DAGs here."""
