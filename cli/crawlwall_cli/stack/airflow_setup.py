"""Run in Airflow's environment before each start: its tables, Connections and DAGs.

One process does all three, since each `airflow` command takes seconds to start.
"""

import json
import os

from airflow.cli.cli_parser import get_parser
from airflow.models import Connection
from airflow.utils.session import create_session
from sqlalchemy import delete, select

from crawlwall_console.connections import SPARK


def main() -> None:
    _airflow("db", "migrate")
    _save_connections()
    # So that a DAG can be triggered as soon as `up` returns.
    _airflow("dags", "reserialize")


def _airflow(*words: str) -> None:
    arguments = get_parser().parse_args(words)
    arguments.func(arguments)


def _save_connections() -> None:
    with create_session() as session:
        for name, fields in json.loads(os.environ["CONNECTIONS_OF_CRAWLWALL"]).items():
            session.execute(delete(Connection).where(Connection.conn_id == name))
            note = "`crawlwall up` rewrites this from its settings."
            session.add(Connection(conn_id=name, description=note, **fields))
        # No setting stands behind this one, so an edit in Airflow is kept.
        if not session.scalar(select(Connection).where(Connection.conn_id == SPARK)):
            session.add(Connection(conn_id=SPARK, conn_type="spark", host="local[*]"))


if __name__ == "__main__":
    main()
