"""The quality reports of `crawlwall_ingest` runs, rendered from their records in MySQL."""

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import HTMLResponse

from crawlwall.lake.runs import open_runs
from crawlwall.model.errors import CrawlwallError
from crawlwall_console.published import INGEST_DAG
from crawlwall_console.server_settings import server_settings
from crawlwall_quality.data_docs import of_runs

router = APIRouter(
    dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.TASK_LOGS, INGEST_DAG))]
)


@router.get("/ingests/{run_id:path}")
def data_docs(run_id: str) -> HTMLResponse:
    try:
        with open_runs(server_settings()) as runs:
            # Runs outside Airflow have no name.
            attempts = runs.named(run_id) if run_id else []
    except CrawlwallError as error:
        raise HTTPException(503, str(error)) from None
    if not attempts:
        raise HTTPException(404, "MySQL has no record of this run. It may have expired.")
    return HTMLResponse(of_runs(attempts))
