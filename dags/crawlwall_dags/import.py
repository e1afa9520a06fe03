"""
### Import a MySQL table into the lake

Trigger it with a Connection and a table, such as your orders. The copy is `imported_NAME`. **Every
column arrives as a token unless you list it as readable.** To repeat an import every night, put
the same fields in the setting `imports`, in the extra of the Connection `crawlwall_settings`.

Spark reads the table in splits, and checks each against the server's own count, checksum and
sums. Only then does the copy change, in one commit.

#### When a run fails

It was retried once, and the lake has the table as it was. The end of the task's log gives the
cause. It can be triggered again at any time.
"""

from datetime import timedelta

from airflow.sdk import DAG

from crawlwall_dags.support.defaults import dag_defaults
from crawlwall_dags.support.import_form import FORM
from crawlwall_dags.support.transfer_tasks import ImportOperator

with DAG(
    "crawlwall_import",
    description="Copy a MySQL table into the lake, masked and checked",
    doc_md=__doc__,
    params=FORM,
    # Before the reports.
    schedule="7 1 * * *",
    **dag_defaults(retries=1),
) as dag:
    ImportOperator(task_id="copy", execution_timeout=timedelta(hours=12))
