import os
from datetime import UTC, datetime

from crawlwall_cli.stack.airflow_tidy import KEPT, remove_logs


def test_old_logs_go_with_their_folders_and_new_ones_stay(tmp_path):
    for run in ("old", "new", "starting"):
        (tmp_path / run / "task").mkdir(parents=True)
    for run in ("old", "new"):
        (tmp_path / run / "task" / "1.log").touch()
    for path in ("old/task/1.log", "old/task", "old"):
        os.utime(tmp_path / path, (0, 0))

    remove_logs(tmp_path, datetime.now(UTC) - KEPT)

    left = sorted(str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*"))
    assert left == ["new", "new/task", "new/task/1.log", "starting", "starting/task"]
