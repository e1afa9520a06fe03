import pytest

from crawlwall.model.errors import UsageError
from crawlwall.model.scan import ScanOptions
from crawlwall_jobs.scan.workspace import Workspace


def workspace(out):
    return Workspace.create(ScanOptions(logs=["a.log"], out=out))


def publish(out, text):
    space = workspace(out)
    (space.result / "requests").mkdir()
    (space.result / "requests" / text).write_text(text)
    space.publish()


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_an_empty_folder_or_an_earlier_result_is_replaced_whole_and_keeps_its_mode(tmp_path):
    out = tmp_path / "out"
    out.mkdir(mode=0o700)

    publish(out, "first")
    publish(out, "second")

    assert names(out / "requests") == ["second"]
    assert names(tmp_path) == ["out"]
    assert out.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("theirs", ["summary.json", "notes.txt", "requests/mine.parquet"])
@pytest.mark.parametrize("scanned", [False, True])
def test_a_folder_with_anything_else_in_it_is_left_alone(tmp_path, theirs, scanned):
    out = tmp_path / "out"
    if scanned:
        publish(out, "first")
    (out / theirs).parent.mkdir(parents=True, exist_ok=True)
    (out / theirs).write_text("mine")

    with pytest.raises(UsageError, match="choose a new folder"):
        workspace(out)

    assert (out / theirs).read_text() == "mine"


def test_a_folder_filled_during_the_scan_is_left_alone(tmp_path):
    space = workspace(tmp_path / "out")
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "mine").touch()

    with pytest.raises(UsageError):
        space.publish()

    assert names(tmp_path / "out") == ["mine"]


def test_a_running_scans_work_is_not_taken_for_abandoned(tmp_path):
    in_airflow = workspace(tmp_path / "out")
    with workspace(tmp_path / "out").owned() as running:
        workspace(tmp_path / "out").discard()

        assert names(tmp_path) == sorted([in_airflow.path.name, running.path.name])
