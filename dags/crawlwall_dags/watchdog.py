"""
### Watch what stops crawlers

Every minute, without Spark. A run fails while something is wrong, and its log says what. A problem
alerts when it begins, and every six hours while it lasts.

| Problem | What happens meanwhile |
|---|---|
| The live job is gone, lags or reports errors | Short windows lead to late decisions or none |
| A source fails the quality gate | Its requests lead to no decision |
| The breaker has tripped | New automatic decisions on that site are held. See `crawlwall breaker` |
| An nginx has not synced | It enforces what it knows until that expires |
| An nginx's shared memory is full, or its Lua fails | It lets through some who should be stopped |
| MySQL or Redis does not answer | Decisions wait, and nginx keeps what it knows |

A run that finds a problem looks again after `patience` seconds, so a restart alerts nobody.
"""

from datetime import timedelta

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, Param

from crawlwall_dags.support.defaults import SHORT, dag_defaults
from crawlwall_dags.support.watchdog_tasks import failed, watch

with DAG(
    "crawlwall_watchdog",
    description="Check the live job, the breaker and each nginx",
    doc_md=__doc__,
    params={
        "patience": Param(
            45, "Seconds that a problem must last.", type="integer", minimum=0, maximum=300
        )
    },
    schedule=timedelta(minutes=1),
    **dag_defaults(retries=0),
) as dag:
    PythonOperator(
        task_id="watch", python_callable=watch, on_failure_callback=failed, execution_timeout=SHORT
    )
