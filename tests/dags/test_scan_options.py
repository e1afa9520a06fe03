from datetime import timedelta
from pathlib import Path

import pytest

from crawlwall.model.errors import UsageError
from crawlwall.model.scan import ScanOptions
from crawlwall_dags.support.scan_options import folder_name, scan_options

DEFAULT = Path("/scans/run")


def test_empty_fields_and_blank_lines_mean_the_defaults():
    form = {"logs": ["/a.log \r", ""], "out": "", "preset": None, "trusted_proxies": [""]}
    assert scan_options(form, DEFAULT) == ScanOptions(logs=("/a.log",), out=DEFAULT)


def test_filled_fields_are_taken():
    form = {"logs": ["/a.log"], "out": "/out", "window": "6s", "verdicts": True}
    assert scan_options(form, DEFAULT) == ScanOptions(
        logs=("/a.log",), out=Path("/out"), window=timedelta(seconds=6), verdicts=True
    )


@pytest.mark.parametrize("rules", ["current", "v12", "/etc/rules.yaml"])
def test_rules_are_a_stored_version_or_a_file(rules):
    assert scan_options({"logs": ["/a.log"], "rules": rules}, DEFAULT).rules == rules


@pytest.mark.parametrize(
    ("named", "rules"),
    [
        ({}, "current"),
        ({"preset": " ", "rules": " "}, "current"),
        ({"preset": "airline"}, None),
        ({"rules": "v3"}, "v3"),
    ],
)
def test_the_default_rules_apply_only_when_the_form_names_none(named, rules):
    assert scan_options({"logs": ["/a.log"], **named}, DEFAULT, "current").rules == rules


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("logs", ["access.log"]),
        ("logs", ["-"]),
        ("logs", [" "]),
        ("out", "results"),
        ("rules", "rules.yaml"),
        ("window", "soon"),
        ("presett", "web"),
    ],
)
def test_a_wrong_field_is_named(field, value):
    with pytest.raises(UsageError, match=f"^{field}: "):
        scan_options({"logs": ["/a.log"], field: value}, DEFAULT)


def test_each_run_gets_a_plain_folder_of_its_own():
    names = [folder_name(run) for run in ("a:b", "a+b", "../a/b", "x" * 250, "x" * 249)]
    assert len(set(names)) == len(names)
    assert all(name.replace("-", "").isalnum() and len(name) < 80 for name in names)
