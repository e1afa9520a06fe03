import pytest

from crawlwall.model.errors import UsageError
from crawlwall.rules.files import load_preset
from crawlwall.rules.sources import resolve
from crawlwall.settings import Settings
from tests.rules.samples import EVERYTHING, rules_of


def test_presets_and_files_are_stamped_with_their_digest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "web").write_text(EVERYTHING)
    web, shop = load_preset("web"), rules_of(EVERYTHING)
    assert resolve("web", Settings()) == (web, f"web@{web.digest}")
    assert resolve("./web", Settings()) == (shop, f"shop@{shop.digest}")
    with pytest.raises(UsageError, match=r"^wbe: no such file; .*airline, web"):
        resolve("wbe", Settings())


def test_stored_rules_are_stamped_with_their_version(site):
    draft = site.draft("new")
    site.take(draft)
    assert resolve("current", site.settings) == (draft.rules, "v2")
    assert resolve("1", site.settings) == resolve("v1", site.settings) == (load_preset("web"), "v1")
    with pytest.raises(UsageError, match="no version v3; the last is v2"):
        resolve("v3", site.settings)
