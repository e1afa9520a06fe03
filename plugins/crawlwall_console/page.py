"""One request, as a page sees it: the visitor, the site, the stores and the ways to answer."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from crawlwall.decisions.browsing import busiest_sites
from crawlwall.decisions.edges import sync_is_running
from crawlwall.decisions.sites import only
from crawlwall.model.decisions import EVERY_SITE
from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.drafts import Drafts
from crawlwall_console.guard import Visitor
from crawlwall_console.host import Host
from crawlwall_console.published import URL_PREFIX
from crawlwall_console.stores import Stores
from crawlwall_console.templating import JINJA

TABS = {
    "/": "Overview",
    "/decisions": "Decisions",
    "/observed": "Would have stopped",
    "/rules": "Rules",
    "/reports": "Reports",
    "/quality": "Quality",
    "/audit": "Audit",
}
_MOST_SITES = 100
_NOTICE_SECONDS = 120


class Frame:
    """What needs no store, and so still works when MySQL does not."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.host: Host = request.app.state.host
        self.root: str = request.scope["root_path"]
        self.airflow_root = self.root.removesuffix(URL_PREFIX)
        self.path = request.url.path.removeprefix(self.root)
        self.tab = next((path for path in reversed(TABS) if self.path.startswith(path)), "/")

    def url(self, path: str, **query: Any) -> str:
        """It keeps the chosen site. Empty values are left out."""
        query = {"site": self.request.query_params.get("site"), **query}
        given = {name: value for name, value in query.items() if value not in (None, "")}
        return f"{self.root}{path}{'?' * bool(given)}{urlencode(given)}"

    def render(self, template: str, code: int = 200, /, **values: Any) -> Response:
        html = JINJA.get_template(template).render(page=self, tabs=TABS, **values)
        return HTMLResponse(html, code)


class Visit(Frame):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self.visitor: Visitor = request.state.visitor
        self.visitor.require_reader()
        self.may_write = self.visitor.may_write()
        self.settings = self.host.settings()
        stores: Stores = request.app.state.stores
        self.ledger, self.database = stores.of(self.settings)

    @cached_property
    def sites(self) -> list[str]:
        return busiest_sites(self.ledger, _MOST_SITES)

    @cached_property
    def site(self) -> str:
        """The chosen one, or else the busiest. It is `*` while no site is known."""
        asked = self.request.query_params.get("site")
        # Also for `*`: links and forms do not carry it, so they would act on the busiest alone.
        return ((asked and only(self.ledger, asked)) or self.sites or [EVERY_SITE])[0]

    @property
    def form(self) -> FormData:
        form: FormData = self.request.state.form
        return form

    def field(self, name: str) -> str:
        """Of the posted form, and empty if that has none."""
        return str(self.form.get(name, "")).strip()

    @property
    def signature(self) -> tuple[str, str]:
        """Who makes a change and why, for the audit trail."""
        return self.visitor.name, self.field("reason")

    @cached_property
    def drafts(self) -> Drafts:
        return Drafts(self.database, self.ledger.rule_store, self.visitor.name)

    @cached_property
    def csrf(self) -> str:
        return self.visitor.sign("form", True)

    @property
    def notices(self) -> list[list[str]]:
        """Signed, so that no link can put words into the console's mouth."""
        said = self.request.query_params.get("said", "")
        return self.visitor.signed("notice", said, _NOTICE_SECONDS) or []

    def url(self, path: str, **query: Any) -> str:
        """Also the busiest site is named, since another may be busiest when a form is sent."""
        return super().url(path, **{"site": None if self.site == EVERY_SITE else self.site} | query)

    def done(self, text: str, path: str, warnings: Sequence[str] = (), **query: Any) -> Response:
        """After a change: go to a page, and say there what happened."""
        notices = [["good", text], *(["warn", warning] for warning in warnings)]
        said = self.visitor.sign("notice", notices)
        return RedirectResponse(self.url(path, **query, said=said), 303)

    def undelivered(self) -> list[str]:
        """Why a change may not reach nginx yet."""
        try:
            if sync_is_running(self.ledger.redis):
                return []
        except CrawlwallError as error:
            return [f"This is stored, and reaches nginx once Redis is back. {error}"]
        return ["`crawlwall sync` is not running, so nginx may not learn of this until it is."]


Page = Annotated[Visit, Depends(Visit)]
