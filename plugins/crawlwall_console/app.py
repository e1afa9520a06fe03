"""The console's web app. Airflow gives a plugin's routes no login, so the app demands one."""

from collections.abc import Awaitable, Callable

from airflow.api_fastapi.app import get_auth_manager
from airflow.api_fastapi.core_api.security import get_user
from fastapi import Depends, FastAPI, Request, Response
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from crawlwall_console import ingests, scans

# Pages quote what visitors sent and share Airflow's origin, so no script may run in them.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "font-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-store",
}


def create_app() -> FastAPI:
    app = FastAPI(dependencies=[Depends(get_user)], openapi_url=None)
    app.include_router(scans.router)
    app.include_router(ingests.router)
    app.middleware("http")(_with_headers)
    app.exception_handler(HTTPException)(_refusal)
    return app


async def _with_headers(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await answer(request)
    response.headers.update(_HEADERS)
    return response


def _refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code == 401 and "text/html" in request.headers.get("accept", ""):
        return RedirectResponse(get_auth_manager().get_url_login(next_url=str(request.url)))
    return PlainTextResponse(error.detail, error.status_code)
