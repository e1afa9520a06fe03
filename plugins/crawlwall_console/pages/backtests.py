"""Starting a backtest of one's draft as a DAG run, and its result."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from crawlwall.model.backtest import Backtest
from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.rule_set import RuleSet, enabled
from crawlwall.rules.backtests import Backtests
from crawlwall.rules.changes import changes, plain
from crawlwall_console.page import Page
from crawlwall_console.published import BACKTEST_DAG

router = APIRouter()

_NOT_REPLAYED = ("session_cookies", "user_cookies", "extractors")
_SECONDS_BETWEEN_LOOKS = "5"


@router.post("/rules/backtest")
def start(page: Page) -> Response:
    page.visitor.require_writer(BACKTEST_DAG)
    hours = page.field("hours")
    if hours not in map(str, range(1, 169)):
        raise UsageError("A backtest covers 1 to 168 hours.")
    own, backtests = page.drafts.working(), Backtests(page.database)
    name = backtests.ask(page.visitor.name, own, int(hours))
    try:
        page.host.trigger(BACKTEST_DAG, _run_id(name), {"backtest": name}, page.visitor.name)
    except CrawlwallError as error:
        backtests.finish(name, failure=str(error))
    return RedirectResponse(page.url("/rules/backtest", name=name), 303)


@router.get("/rules/backtest")
def result(page: Page, name: str = "") -> Response:
    # Before the result is read, or a run that ends in between would seem to have left none.
    run = page.host.run_state(BACKTEST_DAG, _run_id(name))
    backtests, store = Backtests(page.database), page.ledger.rule_store
    asked = backtests.get(name)
    before, after = store.rules(store.version(asked.based_on)), backtests.rules(asked)
    waiting = not (asked.result or asked.failure) and run.state in ("queued", "running")
    unseen = [key for key in _NOT_REPLAYED if getattr(before, key) != getattr(after, key)]
    unseen += ["secret headers"] * (_secrets(before) != _secrets(after))
    answer = page.render(
        "rules/backtest.html",
        asked=asked,
        result=asked.result and Backtest.model_validate_json(asked.result),
        changes=changes(plain(before), plain(after)),
        unseen=unseen,
        run=run,
        waiting=waiting,
        run_url=f"{page.airflow_root}/dags/{BACKTEST_DAG}/runs/{_run_id(asked.id)}",
    )
    if waiting and not run.paused:
        answer.headers["Refresh"] = _SECONDS_BETWEEN_LOOKS
    return answer


def _run_id(name: str) -> str:
    return f"console__{name}"


def _secrets(rules: RuleSet) -> set[tuple[str | None, ...]]:
    return {(e.header, e.secret_sha256) for e in enabled(rules.exemptions) if e.header}
