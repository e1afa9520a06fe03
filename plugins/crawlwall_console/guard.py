"""Who may do what. The app puts `admit` before every route, so no route can forget it."""

from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request
from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.concurrency import run_in_threadpool

from crawlwall_console.host import Host
from crawlwall_console.published import INGEST_DAG, RULES_DAG

MAX_FIELD_BYTES = 4 * 2**20
_FORM_SECONDS = 7 * 86_400


class Visitor:
    def __init__(self, host: Host, user: Any) -> None:
        self._host, self._user = host, user
        self.name = host.name_of(user)[:100]

    def require_reader(self, dag: str = INGEST_DAG) -> None:
        """Pages show addresses and requests, as task logs may."""
        if not self._host.may_read_logs(self._user, dag):
            raise HTTPException(403, f"This takes the right to read the task logs of {dag}.")

    def may_write(self, dag: str = RULES_DAG) -> bool:
        """Whoever may trigger that DAG can publish rules already."""
        return self._host.may_trigger(self._user, dag)

    def require_writer(self, dag: str = RULES_DAG) -> None:
        if not self.may_write(dag):
            raise HTTPException(403, f"You may only look. Changes take the right to trigger {dag}.")

    def sign(self, purpose: str, value: Any) -> str:
        return self._signer(purpose).dumps(value)

    def signed(self, purpose: str, token: str, seconds: int) -> Any:
        """None unless the token was made for this user and purpose within so many seconds."""
        try:
            return self._signer(purpose).loads(token, max_age=seconds)
        except BadData:
            return None

    def _signer(self, purpose: str) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(self._host.secret, f"crawlwall {purpose} {self.name}")


def admission(host: Host) -> Callable[..., Awaitable[None]]:
    async def admit(request: Request, user: Annotated[Any, Depends(host.login)]) -> None:
        visitor = request.state.visitor = Visitor(host, user)
        if request.method in ("GET", "HEAD"):
            return
        await run_in_threadpool(visitor.require_writer)
        form = await request.form(max_files=0, max_part_size=MAX_FIELD_BYTES)
        request.state.form = form
        # For cookies, another port of this host is the same site. It may be the protected one.
        from_here = request.headers.get("sec-fetch-site", "same-origin") == "same-origin"
        if not (from_here and visitor.signed("form", str(form.get("csrf")), _FORM_SECONDS)):
            raise HTTPException(403, "This form is too old, or not ours. Load its page again.")

    return admit
