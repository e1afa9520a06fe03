"""The counters that each nginx reported when a DAG last looked."""

from collections.abc import Iterator
from contextlib import contextmanager

from airflow.sdk import Context, Variable

from crawlwall_dags.support.problems import Counters


@contextmanager
def counters(context: Context) -> Iterator[Counters]:
    name = f"{context['dag'].dag_id}_counters"
    known = Counters(Variable.get(name, default={}, deserialize_json=True))
    yield known
    if known.now != known.before:
        Variable.set(name, known.now, "What each nginx had counted.", serialize_json=True)
