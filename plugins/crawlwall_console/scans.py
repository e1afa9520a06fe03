"""The reports of `crawlwall_scan` runs."""

from airflow.api_fastapi.auth.managers.models.resource_details import DagAccessEntity
from airflow.api_fastapi.core_api.security import requires_access_dag
from airflow.models.xcom import XComModel
from airflow.utils.session import create_session
from fastapi import APIRouter, Depends, HTTPException
from fastapi.responses import FileResponse
from pydantic import ValidationError

from crawlwall_console.published import REPORT_TASK, SCAN_DAG, XCOM_KEY, Published

# A report shows addresses and requests, so it takes the right to read the run's logs.
router = APIRouter(
    dependencies=[Depends(requires_access_dag("GET", DagAccessEntity.TASK_LOGS, SCAN_DAG))]
)


@router.get("/scans/{run_id}/{name:path}")
def scan_file(run_id: str, name: str) -> FileResponse:
    published = _published(run_id)
    if not published:
        raise HTTPException(404, "This run has published no report.")
    if not published.is_still_there():
        raise HTTPException(410, "This run's report was removed, or replaced by a later scan.")
    path = published.file(name)
    if not path:
        raise HTTPException(404, "The report has no such file.")
    return FileResponse(path)


def _published(run_id: str) -> Published | None:
    query = XComModel.get_many(run_id=run_id, key=XCOM_KEY, task_ids=REPORT_TASK, dag_ids=SCAN_DAG)
    with create_session() as session:
        entry = session.scalars(query.limit(1)).first()
        try:
            return (
                Published.model_validate(XComModel.deserialize_value_primitives(entry))
                if entry
                else None
            )
        except ValidationError:
            return None
