import pytest

from crawlwall_console.published import Published, url_path


@pytest.fixture
def published(tmp_path):
    out = tmp_path / "out"
    for name in ("out/report.html", "out/quality/index.html", "out/requests/part-0", "private"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    (out / "quality" / "link.html").symlink_to(tmp_path / "private")
    return Published.at(out)


def test_the_report_and_data_docs_are_shown(published):
    for name in ("report.html", "quality/index.html"):
        assert published.file(name).read_text() == f"out/{name}"


@pytest.mark.parametrize(
    "name",
    [
        "",
        "quality",
        "quality/absent.html",
        "requests/part-0",
        "quality/../requests/part-0",
        "../private",
        "quality/../../private",
        "quality/link.html",
        "quality/\0",
        pytest.param("quality/" + "x" * 5000, id="too long"),
    ],
)
def test_nothing_else_is(published, name):
    assert published.file(name) is None


def test_a_whole_path_leads_nowhere_else(published, tmp_path):
    assert published.file(str(tmp_path / "private")) is None


def test_a_replaced_or_removed_report_is_not_the_runs(published):
    assert published.is_still_there()
    (published.folder / "report.html").write_text("a later scan")
    assert not published.is_still_there()
    (published.folder / "report.html").unlink()
    assert not published.is_still_there()


def test_a_run_id_is_one_piece_of_the_url():
    assert url_path("a:b+c/d", "report.html") == "/crawlwall/scans/a%3Ab%2Bc%2Fd/report.html"
