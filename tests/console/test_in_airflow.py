"""The console in the Airflow that `crawlwall up --demo` starts, in headless Chromium."""

from contextlib import closing
from datetime import UTC, datetime

import httpx
import pytest
from playwright.sync_api import expect

from benchmarks.airflow_api import AirflowApi
from benchmarks.console_routes import NEED_A_RUN, every_route
from benchmarks.waiting import eventually
from crawlwall.decisions.explain import why
from crawlwall.decisions.store import LedgerStore
from crawlwall.rules.files import Draft
from crawlwall_cli.stack.site import HOST
from tests.console.hosting import hidden
from tests.dags.feeding import send
from tests.rows import event

CRAWLER, SLOWER = "198.51.100.77", "198.51.100.78"
PATIENCE_MS = 120_000


@pytest.fixture(scope="module")
def ledger(stack):
    """With one client stopped by the live job, and the requests of a slower one in Kafka."""
    stack.pause("crawlwall_detect")
    now = datetime.now(UTC)
    crawls = [
        event(f"/hotel/{n}", client=client, site=HOST, start=now, second=(n - pages) / 20)
        for client, pages in ((CRAWLER, 400), (SLOWER, 15))
        for n in range(pages)
    ]
    send(stack.settings, crawls)
    with closing(LedgerStore.open(stack.settings)) as ledger:
        eventually(lambda: why(ledger, CRAWLER).stopped, 300, every=1)
        yield ledger
    stack.pause("crawlwall_detect", False)


@pytest.fixture(scope="module")
def airflow(stack, chromium):
    """Logged in, and in the console by way of Airflow's menu."""
    # Without a theme of Playwright's choosing, which would override Airflow's.
    page = chromium.new_context(color_scheme="null").new_page()
    page.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    page.goto(stack.url)
    page.fill("[name=username]", stack.user)
    page.fill("[name=password]", stack.password)
    page.click("[type=submit]")
    page.click("a[href$='/plugin/crawlwall']")
    return page


@pytest.fixture
def frame(airflow):
    refused = []
    airflow.on("console", lambda said: "Security Policy" in said.text and refused.append(said.text))
    yield airflow.frame_locator("iframe")
    assert refused == []


def follow(frame, *names):
    for name in names:
        frame.get_by_role("link", name=name, exact=True).first.click()


def test_an_operator_finds_why_a_client_is_stopped_and_unblocks_it_by_keyboard(
    ledger, airflow, frame
):
    reference = why(ledger, CRAWLER).decisions[0].reference
    follow(frame, "Decisions")
    frame.get_by_label("Address, range, or the reference").focus()
    airflow.keyboard.type(f"{reference}\n")
    expect(frame.locator("h1")).to_have_text(f"{CRAWLER} is stopped")
    expect(frame.locator("main")).to_contain_text("GET /hotel/")
    expect(frame.locator(".gauge").first).to_be_visible()
    frame.get_by_role("button", name="Find").focus()
    airflow.keyboard.press("Tab")
    airflow.keyboard.type("A partner\n")
    expect(frame.locator("h1")).to_have_text(f"{CRAWLER} is not stopped")
    assert not why(ledger, CRAWLER).stopped
    follow(frame, "Audit")
    entry = frame.get_by_role("row").filter(has_text="A partner").first
    expect(entry).to_contain_text("admin")


@pytest.fixture
def one_policy(ledger):
    """A backtest of all of them would take minutes. Those that are off keep their modes."""
    store = ledger.rule_store
    version = store.version()
    rules = store.rules(version)
    first, *others = rules.policies
    off = (policy.model_copy(update={"enabled": False}) for policy in others)
    with store.editing() as editor:
        editor.take(
            Draft(rules.model_copy(update={"policies": (first, *off)}), version.number), "x"
        )
    yield
    with store.editing() as editor:
        editor.roll_back(version.number, "x")


@pytest.mark.usefixtures("one_policy")
def test_a_rule_is_edited_backtested_published_and_rolled_back(stack, ledger, frame):
    def in_force():
        return ledger.rule_store.rules(ledger.rule_store.version())

    before = in_force()
    assert stack.run("crawlwall_ingest", {}).state == "success"
    follow(frame, "Rules", "fast-crawl")
    frame.get_by_label("Rule 1, above").fill("12")
    frame.get_by_role("button", name="Save to draft").click()
    follow(frame, "Review and publish")
    frame.get_by_role("button", name="Run a backtest").click()
    expect(frame.locator("h1").first).to_have_text("Backtest")
    run = stack.runs("crawlwall_backtest", "manual")[-1].ended()
    assert run.state == "success", run.log("backtest")
    expect(frame.locator(".lead")).to_contain_text("newly stopped")
    expect(frame.get_by_role("row").filter(has_text=SLOWER)).to_contain_text("fast-crawl")
    assert in_force() == before

    follow(frame, "Back to your draft")
    frame.get_by_role("button", name="Publish as").click()
    expect(frame.get_by_role("status").first).to_contain_text("Published")
    assert in_force().policies[0].rules[0].above == 12

    frame.get_by_role("link", name="Roll back to").click()
    expect(frame.locator(".changes")).to_contain_text("above: 12")
    frame.get_by_role("button", name="Roll back").click()
    expect(frame.locator("main")).to_contain_text("through rollback")
    assert in_force() == before


@pytest.mark.parametrize(("theme", "ink"), [("dark", "230, 233, 237"), ("light", "27, 32, 39")])
def test_it_takes_airflows_theme(airflow, frame, theme, ink):
    airflow.evaluate("theme => localStorage.setItem('theme', theme)", theme)
    airflow.reload()
    expect(frame.locator("body")).to_have_css("color", f"rgb({ink})")


def test_every_route_wants_the_login_and_a_viewer_can_only_read(stack):
    password = stack.settings.secret("airflow-viewer-password")
    with (
        httpx.Client(base_url=stack.url, timeout=120, trust_env=False) as nobody,
        AirflowApi().logged_in(stack.url, "viewer", password) as viewer,
    ):
        token = {"csrf": hidden(viewer.api.get("/crawlwall/rules/yaml"))["csrf"]}
        for method, path in every_route():
            url, form = f"/crawlwall{path}", None if method == "GET" else token
            assert nobody.request(method, url, data=form).status_code == 401, path
            answer = viewer.api.request(method, url, data=form)
            if form:
                assert answer.text.startswith("You may only look"), path
            else:
                unnamed = path.startswith(NEED_A_RUN)
                assert answer.status_code in ((400, 404) if unnamed else (200,)), path
