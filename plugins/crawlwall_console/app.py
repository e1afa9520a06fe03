"""The console's web app. Airflow gives a plugin's routes no login, so the app demands one."""

import pkgutil
from collections.abc import Awaitable, Callable
from importlib import import_module

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse, RedirectResponse
from starlette.exceptions import HTTPException

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.rules.store.database import OutageError
from crawlwall_console import pages
from crawlwall_console.guard import admission
from crawlwall_console.host import Host
from crawlwall_console.page import Frame
from crawlwall_console.stores import Stores

# Pages quote what visitors sent and share Airflow's origin, so no script may run in them.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-store",
}


def routers() -> list[APIRouter]:
    """Each module or package in `pages` has one."""
    names = (module.name for module in pkgutil.iter_modules(pages.__path__))
    return [import_module(f"{pages.__name__}.{name}").router for name in names]


def create_app(host: Host) -> FastAPI:
    app = FastAPI(dependencies=[Depends(admission(host))], openapi_url=None)
    app.state.host, app.state.stores = host, Stores()
    for router in routers():
        app.include_router(router)
    app.middleware("http")(_with_headers)
    app.exception_handler(HTTPException)(_refusal)
    app.exception_handler(CrawlwallError)(_failure)
    app.exception_handler(RequestValidationError)(_misspelt)
    return app


async def _with_headers(
    request: Request, answer: Callable[[Request], Awaitable[Response]]
) -> Response:
    response = await answer(request)
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _refusal(request: Request, error: HTTPException) -> Response:
    if error.status_code == 401 and request.method == "GET" and _is_browser(request):
        return RedirectResponse(Frame(request).host.login_url(str(request.url)))
    return _said(request, error.status_code, error.detail)


def _failure(request: Request, error: CrawlwallError) -> Response:
    status = (
        503 if isinstance(error, OutageError) else 400 if isinstance(error, UsageError) else 409
    )
    return _said(request, status, str(error))


def _misspelt(request: Request, error: RequestValidationError) -> Response:
    fault = error.errors()[0]
    return _said(request, 400, f"{fault['loc'][-1]}: {fault['msg']}")


def _said(request: Request, status: int, message: str) -> Response:
    if _is_browser(request) and hasattr(request.state, "visitor"):
        return Frame(request).render("problem.html", status, message=message, status=status)
    return PlainTextResponse(message, status)


def _is_browser(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "")
