"""The quality gate. Importing this module loads Great Expectations, which takes seconds."""

from collections.abc import Sequence
from pathlib import Path

from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall_quality.data_docs import of_files
from crawlwall_quality.judging import Subjects, judge, sources
from crawlwall_quality.validation import GX_VERSION, evaluate


def check(profiles: Sequence[SourceProfile], docs: Path) -> QualityResult:
    """Run every check on every file, and write the Data Docs into the folder `docs`."""
    result = validated(sources(profiles, streamed=False))
    docs.mkdir(parents=True, exist_ok=True)
    (docs / "index.html").write_text(of_files(result, profiles), encoding="utf-8")
    return result


def validated(*kinds: Subjects) -> QualityResult:
    return judge(evaluate, *kinds, gx_version=GX_VERSION)
