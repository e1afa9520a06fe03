"""Data Docs in a view of our own: the stock one loads styles, scripts and fonts from CDNs.

They are made from stored results, so this does not import Great Expectations.
"""

from collections.abc import Sequence
from pathlib import Path

from crawlwall.model.ingest import Run
from crawlwall.model.quality import QualityResult, SourceProfile
from crawlwall.reports.templating import environment

# Compiled on import, which callers overlap with Spark's work.
_JINJA = environment(Path(__file__).parent / "templates")
_FILES = _JINJA.get_template("data_docs.html")


def of_files(result: QualityResult, profiles: Sequence[SourceProfile]) -> str:
    return _FILES.render(quality=result, sources=profiles)


def of_runs(attempts: Sequence[Run]) -> str:
    """One page for one or more ingest runs, such as `Runs.named` gives."""
    return _JINJA.get_template("run_docs.html").render(runs=attempts)
