from crawlwall.model.scan import LogOptions
from crawlwall_cli.log_options import checked


def test_trusted_proxies_are_the_settings_unless_given(monkeypatch):
    monkeypatch.setenv("CRAWLWALL_TRUSTED_PROXIES", '["cloudflare"]')
    for given, trusted in ((None, ["cloudflare"]), (["private"], ["private"])):
        options = checked(LogOptions, logs=["access.log"], trusted_proxies=given)
        assert list(options.trusted_proxies) == trusted
