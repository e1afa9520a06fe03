"""
### Judge the long windows

Runs after each `crawlwall_ingest`, for the policies whose window is longer than 15 minutes. The
live job has the others.

It takes the windows that new requests lie in, those that have just closed and, after a rule
change, the recent ones. It stores their indicators in the lake, validates them with Great
Expectations, scores them and hands the findings to the ledger. All of that is one task, since each
start of Spark takes time from the live job. The task is skipped when no window is due.

#### When a run fails

It was retried twice, and the next run does all of its work again. That doubles no indicator and no
decision. The end of the task's log gives the cause.
"""

from datetime import timedelta

from airflow.sdk import DAG

from crawlwall_dags.support.defaults import REQUESTS, dag_defaults
from crawlwall_dags.support.detect_tasks import DetectOperator

with DAG(
    "crawlwall_detect",
    description="Store, validate and score the indicators of long windows",
    doc_md=__doc__,
    schedule=[REQUESTS],
    **dag_defaults(retries=2),
) as dag:
    DetectOperator(task_id="detect", execution_timeout=timedelta(hours=2))
