"""
### Try a draft of the rules on recent requests

The console starts it: **Crawlwall → Rules → Draft → Run a backtest**, which also shows the result.
For log files, use `crawlwall rules backtest`.

It replays the lake's requests under the rules in force and under the draft, and stores who is
newly stopped or released in MySQL. It enforces and publishes nothing. Spark runs on the task's own
machine, whatever the master in `crawlwall_spark`.

#### When a run fails

It is not retried, since someone is waiting for it. The console gives the cause if it is one that
they can mend; otherwise read the end of the task's log.
"""

from datetime import timedelta

from airflow.sdk import DAG, Param

from crawlwall_console.published import BACKTEST_DAG
from crawlwall_dags.support.backtest_tasks import BacktestOperator
from crawlwall_dags.support.defaults import dag_defaults

with DAG(
    BACKTEST_DAG,
    description="Show whom a draft of the rules would stop or release",
    doc_md=__doc__,
    params={"backtest": Param("", type="string", description="Its id, which the console gives")},
    schedule=None,
    is_paused_upon_creation=False,
    **dag_defaults(retries=0),
) as dag:
    BacktestOperator(task_id="backtest", execution_timeout=timedelta(hours=2))
