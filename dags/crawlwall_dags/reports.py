"""
### Make the daily reports

Every night it makes the reports of each day that has new requests in the lake, however late they
came, or whose imported orders have changed. A day is replaced in one transaction, so a run can be
repeated at any time. The console shows them under **Reports**.

Trigger it to see today so far, or name days in the form to make them again. A backfill makes the
day before each logical date.

The task `export` then copies the changed days to a MySQL of yours: the Connection in the form, or
in the setting `report_export`. Without one it is skipped.

#### When a run fails

It was retried twice, and the next run makes up for it. The days keep their earlier figures
meanwhile. The end of the task's log gives the cause.
"""

from datetime import datetime, timedelta

from airflow.sdk import DAG

from crawlwall_dags.support.defaults import dag_defaults
from crawlwall_dags.support.report_tasks import FORM, ReportsOperator
from crawlwall_dags.support.transfer_tasks import ExportOperator

with DAG(
    "crawlwall_reports",
    description="Report what crawlers cost, day by day",
    doc_md=__doc__,
    params=FORM,
    # After the import, and after the last hour in which yesterday's bookings can be paid.
    schedule="47 1 * * *",
    # So that a missed night is made up. Without a zone, the schedule has Airflow's.
    start_date=datetime(2025, 1, 1),  # noqa: DTZ001
    **dag_defaults(retries=2),
) as dag:
    report = ReportsOperator(task_id="report", execution_timeout=timedelta(hours=12))
    report >> ExportOperator(task_id="export", execution_timeout=timedelta(hours=2))
