"""Keeps a week of the local Airflow's runs and logs. The watchdog alone adds a run a minute."""

import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

KEPT = timedelta(days=7)

_EVERY_SECONDS = 6 * 3600
# Not while the stack starts, when the cores have better things to do.
_FIRST_SECONDS = 900
# Airflow also cleans the tables that depend on these.
_TABLES = "dag_run,asset_event,log,job"


def remove_logs(logs: Path, before: datetime) -> None:
    # Listed first, since a removal renews the folder's time.
    old = [path for path in logs.rglob("*") if path.lstat().st_mtime < before.timestamp()]
    for path in sorted(old, reverse=True):
        if path.is_symlink() or not path.is_dir():
            path.unlink()
        elif not any(path.iterdir()):
            path.rmdir()


def remove_runs(before: datetime) -> None:
    clean = ("db", "clean", "--yes", "--skip-archive", "--tables", _TABLES)
    # In small batches, since SQLite has one writer at a time.
    limits = ("--batch-size", "500", "--clean-before-timestamp", before.isoformat())
    subprocess.run([sys.executable, "-P", "-m", "airflow", *clean, *limits], check=True)


if __name__ == "__main__":
    time.sleep(_FIRST_SECONDS)
    while True:
        oldest = datetime.now(UTC) - KEPT
        remove_logs(Path(os.environ["AIRFLOW_HOME"], "logs"), oldest)
        remove_runs(oldest)
        time.sleep(_EVERY_SECONDS)
