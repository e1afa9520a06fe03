"""
### Refresh the search engines' ranges

Once a day it downloads the ranges that Google, Microsoft and Apple publish for their crawlers.
Changes become a rule version, which ingest, the live job, the ledger and nginx all follow, and
`crawlwall rules history` shows.

**Runs are skipped until the setting `refresh_ranges` is `true`**, since Crawlwall contacts nobody
unasked. Give it in the extra of the Connection `crawlwall_settings`, or to `crawlwall up`. Until
then the snapshots that came with Crawlwall are used. `range_urls` names mirrors.

#### When a run fails

The list that the task's log names keeps its old ranges, and the others are stored.

| Cause | What to do |
|---|---|
| No answer, a wrong status, or no list | It was retried twice. If it lasts, check that the worker reaches the publisher; `HTTPS_PROXY` is honoured |
| It moved to another server | Check the new address, and give it in `range_urls` |
| A range is too wide or not public | Nothing: such a list is never taken |
| It lacks most addresses, or has many more | Look at the list. If it is right, trigger a run with *Take any change* |
"""  # noqa: E501

from datetime import datetime, timedelta

from airflow.sdk import DAG, Param, task

from crawlwall_dags.support.defaults import SHORT, dag_defaults
from crawlwall_dags.support.range_tasks import refresh

with DAG(
    "crawlwall_range_refresh",
    description="Download the search engines' ranges, if that is turned on",
    doc_md=__doc__,
    schedule="43 4 * * *",
    # So that a machine that is off at night makes the round up. The zone is Airflow's.
    start_date=datetime(2025, 1, 1),  # noqa: DTZ001
    params={
        "any_change": Param(
            False,
            type="boolean",
            title="Take any change",
            description="Take a list however much it differs from the one in use.",
        )
    },
    **dag_defaults(retries=2),
) as dag:
    task(execution_timeout=SHORT, retry_delay=timedelta(minutes=5))(refresh)()
