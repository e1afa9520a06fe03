"""
### Tend the lake

Once a day it copies the ledger's decisions into the lake, removes what is past its retention,
compacts small files and deletes the files that nothing uses. Ingest goes on meanwhile. A round
that Airflow missed is made up when it starts again.

The settings `lake_retention`, `lake_quarantine_retention` and `lake_record_retention` say how long
data is kept. Give them in the extra of the Connection `crawlwall_settings`, or to `crawlwall up`.

#### When a run fails

It was retried twice. Nothing is lost, and it can be triggered at any time. Until a run succeeds,
the lake grows and keeps data past its retention.
"""

from datetime import datetime, timedelta

from airflow.sdk import DAG

from crawlwall_dags.support.defaults import dag_defaults
from crawlwall_dags.support.maintenance_tasks import MaintenanceOperator

with DAG(
    "crawlwall_maintenance",
    description="Compact the lake and apply its retention",
    doc_md=__doc__,
    # Between two runs of ingest.
    schedule="17 3 * * *",
    # Without one, a missed first round is not made up, so a machine that is off at night would
    # never have any. It has no zone, so that the schedule has Airflow's.
    start_date=datetime(2025, 1, 1),  # noqa: DTZ001
    **dag_defaults(retries=2),
) as dag:
    MaintenanceOperator(
        task_id="maintain",
        retry_delay=timedelta(minutes=5),
        execution_timeout=timedelta(hours=12),
    )
