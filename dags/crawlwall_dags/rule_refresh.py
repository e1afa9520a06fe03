"""
### Publish edits made in the rule tables

Edit the tables in MySQL, then either trigger this DAG or set the Redis key `NeedUpDateFilterRule`
to `true`. The edits are validated and become a new version, which jobs take up between batches.

| Run | What it does |
|---|---|
| Scheduled, every five minutes | Publishes only if the key is `true`, so half-finished edits stay unpublished. Then it sets the key to `false` |
| Triggered | Publishes whatever the tables hold |

Every run also announces the current version in Redis again. It uses the Connections
`crawlwall_mysql` and `crawlwall_redis`.

#### When a run fails

The last good version stays in force. The task's log gives the cause.

| Cause | What to do |
|---|---|
| The edits were refused | Correct the rows that the log names, and trigger again. To drop the edits, run `crawlwall rules rollback VERSION --discard-edits` with the current version. Runs fail until then |
| MySQL or Redis did not answer | It was retried twice. See `crawlwall status`. A key that was `true` is answered by the next run |

`crawlwall rules history` shows the versions, the unpublished edits and the refusal.
"""  # noqa: E501

from datetime import timedelta

from airflow.sdk import DAG, task

from crawlwall_dags.support.defaults import dag_defaults
from crawlwall_dags.support.rule_tasks import refresh

with DAG(
    "crawlwall_rule_refresh",
    description="Publish edits made in the rule tables",
    doc_md=__doc__,
    schedule=timedelta(minutes=5),
    **dag_defaults(retries=2),
) as dag:
    task(execution_timeout=timedelta(minutes=3))(refresh)()
