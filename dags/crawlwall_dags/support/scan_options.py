"""From a filled-in trigger form to a scan's options."""

import hashlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from crawlwall.model.errors import UsageError
from crawlwall.model.scan import ScanOptions
from crawlwall.rules.sources import is_stored


def scan_options(
    form: Mapping[str, Any], default_out: Path, default_rules: str | None = None
) -> ScanOptions:
    """Airflow lets a run's conf hold any key, so a misspelt one is refused here."""
    given = {name: value for name, value in form.items() if not _is_blank(value)}
    if default_rules and "preset" not in given:
        given.setdefault("rules", default_rules)
    for name in ("logs", "trusted_proxies"):
        given[name] = [line.strip() for line in given.get(name, []) if line.strip()]
    given["logs"] = [_absolute("logs", line) for line in given["logs"]]
    for name in given.keys() & {"out", "rules"}:
        given[name] = given[name].strip()
        if name == "out" or not is_stored(given[name]):
            _absolute(name, given[name])
    try:
        return ScanOptions.model_validate({"out": default_out, **given})
    except ValidationError as error:
        first = error.errors()[0]
        raise UsageError(f"{first['loc'][0]}: {first['msg']}") from None


def folder_name(run_id: str) -> str:
    """Hadoop's paths cannot hold the colons of a run id; the digest keeps two ids apart."""
    plain = re.sub(r"[^A-Za-z0-9_]+", "-", run_id)[:60]
    return f"{plain}-{hashlib.sha256(run_id.encode()).hexdigest()[:8]}"


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def _absolute(field: str, path: str) -> str:
    if not Path(path).is_absolute():
        raise UsageError(f"{field}: write {path!r} as a whole path, starting with /")
    return path
