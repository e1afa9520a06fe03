"""
### From Kafka to the lake

Stores what is new in Kafka, judges its quality, and triggers `crawlwall_detect`. The **report**
task's *Details* tab links to the run's **Data Docs**.

| Task | What it does |
|---|---|
| `collectors` | Asks Kafka for the topic, and reads each nginx's report of dropped events |
| `ingest` | Parses, masks and stores the new messages in Spark. Skipped when there are none |
| `validate` | The quality gate, and alarms on lost offsets, freshness, volume, clocks and silent servers |
| `report` | Sums the run up, links to the Data Docs and updates the asset |

A run reads on from where the lake ends, whatever its date. So retrying, clearing and backfilling
are safe, and none of them stores a message twice.

#### When it alerts

| Alert | Meaning |
|---|---|
| An alarm, lost offsets, or a route that failed | The run went on. The alert says what to check |
| A source failed the gate | Its requests of this run are stored, but lead to no decision. Other sources are not affected |
| `collectors` failed | Kafka did not answer, or has no such topic. Messages wait in Flume |
| Another task failed | It was retried twice. The next run makes up for it, as long as Kafka keeps the messages |
"""  # noqa: E501

from datetime import timedelta

from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, TriggerRule

from crawlwall_console.published import INGEST_DAG
from crawlwall_dags.support import ingest_tasks
from crawlwall_dags.support.defaults import REQUESTS, SHORT, dag_defaults

with DAG(
    INGEST_DAG,
    description="Store Kafka's new requests in the lake, and judge their quality",
    doc_md=__doc__,
    # On the clock's five minutes, which is when `scan` assumes that these decisions are made.
    schedule="*/5 * * * *",
    **dag_defaults(retries=2),
) as dag:
    collectors = PythonOperator(
        task_id="collectors", python_callable=ingest_tasks.collectors, execution_timeout=SHORT
    )
    # Each batch is committed by itself, so a backlog that takes longer loses no work.
    ingest = ingest_tasks.IngestOperator(task_id="ingest", execution_timeout=timedelta(hours=2))
    validate = PythonOperator(
        task_id="validate",
        python_callable=ingest_tasks.validate,
        trigger_rule=TriggerRule.NONE_FAILED,
        execution_timeout=SHORT,
    )
    report = ingest_tasks.ReportOperator(
        task_id="report", outlets=[REQUESTS], execution_timeout=SHORT
    )

    collectors >> ingest >> validate >> report
