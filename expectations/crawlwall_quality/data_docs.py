"""Data Docs in a view of our own: the stock one loads styles, scripts and fonts from CDNs."""

from collections.abc import Sequence
from pathlib import Path

from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall.reports.templating import environment
from crawlwall_quality.validation import GX_VERSION, Evaluation

# Compiled on import, which callers overlap with Spark's work.
_TEMPLATE = environment(Path(__file__).parent / "templates").get_template("data_docs.html")


def write_data_docs(
    docs: Path,
    result: QualityResult,
    evaluations: Sequence[Evaluation],
    profiles: Sequence[SourceProfile],
) -> None:
    page = _TEMPLATE.render(
        quality=result, evaluations=evaluations, sources=profiles, gx_version=GX_VERSION
    )
    docs.mkdir(parents=True, exist_ok=True)
    (docs / "index.html").write_text(page, encoding="utf-8")
