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
_TABLES = "dag_run,task_instance,task_instance_history,xcom,asset_event,log,job"


def tidy(home: Path, before: datetime) -> None:
    for folder, _, names in os.walk(home / "logs", topdown=False):
        was_idle = Path(folder).stat().st_mtime < before.timestamp()
        for path in (Path(folder, name) for name in names):
            if path.lstat().st_mtime < before.timestamp():
                path.unlink()
                was_idle = True
        if was_idle and not any(Path(folder).iterdir()):
            Path(folder).rmdir()
    clean = ("db", "clean", "--yes", "--skip-archive", "--tables", _TABLES)
    # In small batches, since SQLite has one writer at a time.
    limits = ("--batch-size", "500", "--clean-before-timestamp", before.isoformat())
    subprocess.run([sys.executable, "-P", "-m", "airflow", *clean, *limits], check=True)


if __name__ == "__main__":
    time.sleep(_FIRST_SECONDS)
    while True:
        tidy(Path(os.environ["AIRFLOW_HOME"]), datetime.now(UTC) - KEPT)
        time.sleep(_EVERY_SECONDS)
