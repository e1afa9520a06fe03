"""What DAG runs publish: where their pages are, and which files of a scan may be shown."""

import hashlib
from pathlib import Path
from typing import Self
from urllib.parse import quote

from pydantic import BaseModel

URL_PREFIX = "/crawlwall"
SCAN_DAG = "crawlwall_scan"
REPORT_TASK = "report"
XCOM_KEY = "published"
INGEST_DAG = "crawlwall_ingest"
RULES_DAG = "crawlwall_rule_refresh"
BACKTEST_DAG = "crawlwall_backtest"

REPORT = "report.html"
DATA_DOCS = "quality/index.html"
_SHOWN = {REPORT, "summary.json", "decisions.csv", "verdicts.csv", "quality"}


class Published(BaseModel):
    """Kept in an XCom. The digest ties it to one report, since a later scan may reuse the folder
    and since people who may edit XComs must not gain the right to read other folders."""

    folder: Path
    report_digest: str

    @classmethod
    def at(cls, folder: Path) -> Self:
        return cls(folder=folder, report_digest=_digest(folder / REPORT))

    def is_still_there(self) -> bool:
        report = self.file(REPORT)
        return report is not None and _digest(report) == self.report_digest

    def file(self, name: str) -> Path | None:
        """None for anything but a shown file that really lies in the folder."""
        try:
            folder = self.folder.resolve()
            path = (folder / name).resolve()
            shown = path.is_file() and path.relative_to(folder).parts[0] in _SHOWN
        except OSError, ValueError, IndexError:
            return None
        return path if shown else None


def url_path(run_id: str, name: str) -> str:
    return f"{URL_PREFIX}/scans/{quote(run_id, safe='')}/{name}"


def ingest_docs_path(run_id: str) -> str:
    return f"{URL_PREFIX}/ingests/{quote(run_id, safe='')}"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
