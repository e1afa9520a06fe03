"""What is not made of the console's frame: its style sheet, scans' reports and Data Docs."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import FileResponse, HTMLResponse

from crawlwall.lake.runs import Runs
from crawlwall_console.page import Frame, Page
from crawlwall_console.published import SCAN_DAG
from crawlwall_console.templating import STYLE
from crawlwall_quality.data_docs import of_runs

router = APIRouter()

# These documents hold their style sheet, and name its digest in a policy of their own.
_SELF_CONTAINED = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'self'"
    )
}


@router.get("/console.css")
def style() -> Response:
    lasting = {"Cache-Control": "private, max-age=31536000, immutable"}
    return Response(STYLE, media_type="text/css", headers=lasting)


@router.get("/scans/{run_id}/{name:path}")
def scan_file(request: Request, run_id: str, name: str) -> FileResponse:
    request.state.visitor.require_reader(SCAN_DAG)
    published = Frame(request).host.published(run_id)
    if not published:
        raise HTTPException(404, "This run has published no report.")
    if not published.is_still_there():
        raise HTTPException(410, "This run's report was removed, or replaced by a later scan.")
    path = published.file(name)
    if not path:
        raise HTTPException(404, "The report has no such file.")
    return FileResponse(path, headers=_SELF_CONTAINED)


@router.get("/ingests/{run_id:path}")
def data_docs(page: Page, run_id: str) -> HTMLResponse:
    """By the DAG run's id. A run outside Airflow has only an id of its own."""
    runs = Runs(page.database)
    attempts = run_id and (runs.named(run_id) or [run for run in [runs.get(run_id)] if run])
    if not attempts:
        raise HTTPException(404, "MySQL has no record of this run. It may have expired.")
    return HTMLResponse(of_runs(attempts), headers=_SELF_CONTAINED)
