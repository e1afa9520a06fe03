"""
### Scan access logs for crawlers

Does what `crawlwall scan --rules current` does, unless the form names other rules. Nothing is
enforced.

Trigger it and name the logs. When it ends, open the **report** task: its *Details* tab links to
the **Report** and the **Data Docs**.

| Task | What it does |
|---|---|
| `prepare` | Checks the form, freezes the rules and makes a hidden working folder beside `out` |
| `clean` | Parses, filters and masks the lines, and quarantines those it cannot read |
| `validate` | The quality gate: lines parsed, counts that add up, personal data masked |
| `measure` | Computes the indicators |
| `score` | Applies the policies and makes decisions |
| `report` | Writes the report, and puts the finished folder at `out` |
| `decided` | Succeeds only if there are decisions to trust, which makes it the run's state |
| `discard` | Removes the working folder if the run left one |

#### When a run fails

| Failed task | What to do |
|---|---|
| `prepare` | Its log names the field to correct. Trigger again |
| `validate` | The report is still written, with no decisions, and says what to fix |
| Any other | It was retried once. Read its log; `out` is untouched |

To run again, clear the whole run and not one task: the working folder is gone by then.
"""

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import PythonOperator
from airflow.sdk import DAG, TriggerRule

from crawlwall_console.published import REPORT_TASK, SCAN_DAG
from crawlwall_dags.support import scan_tasks
from crawlwall_dags.support.defaults import dag_defaults
from crawlwall_dags.support.scan_form import FORM
from crawlwall_dags.support.scan_operators import ReportOperator, StageOperator

with DAG(
    SCAN_DAG,
    description="Find the crawlers in access logs",
    doc_md=__doc__,
    params=FORM,
    schedule=None,
    **dag_defaults(retries=1),
) as dag:
    prepare = PythonOperator(task_id="prepare", python_callable=scan_tasks.prepare)
    clean = StageOperator(task_id="clean")
    validate = PythonOperator(task_id="validate", python_callable=scan_tasks.validate)
    measure = StageOperator(task_id="measure")
    score = StageOperator(task_id="score")
    report = ReportOperator(task_id=REPORT_TASK, trigger_rule=TriggerRule.ALL_DONE)
    decided = EmptyOperator(task_id="decided")
    discard = PythonOperator(task_id="discard", python_callable=scan_tasks.discard)

    prepare >> clean >> validate >> measure >> score >> report
    report >> discard.as_teardown(setups=prepare)
    [score, report] >> decided
