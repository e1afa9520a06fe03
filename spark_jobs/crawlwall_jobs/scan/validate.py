"""Stage two: the quality gate. It needs no Spark."""

import shutil

from crawlwall.model.quality import QualityResult
from crawlwall_jobs.scan.workspace import Workspace


def validate(workspace: Workspace) -> QualityResult:
    # Great Expectations takes seconds to import, and Airflow imports this module to parse DAGs.
    from crawlwall_quality.gate import check

    docs = workspace.result / "quality"
    shutil.rmtree(docs, ignore_errors=True)
    result = check(workspace.profile.sources, docs)
    workspace.quality_file.write_text(result.model_dump_json(), "utf-8")
    return result
