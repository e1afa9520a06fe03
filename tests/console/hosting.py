"""The console without a server: the real app and stores, in a host that stands for Airflow."""

import html
import re
from contextlib import closing, contextmanager

from fastapi import FastAPI, HTTPException, Request
from fastapi.testclient import TestClient

from crawlwall_console.app import create_app
from crawlwall_console.host import RunState
from crawlwall_console.published import URL_PREFIX


class Host:
    """The user is named in a header. `viewer` may only read, and `stranger` not even that."""

    secret = "only for tests"

    def __init__(self, settings):
        self.given, self.triggered, self.run = settings, [], RunState("queued")

    def login(self, request: Request):
        if "user" not in request.headers:
            raise HTTPException(401, "Not authenticated")
        return request.headers["user"]

    def login_url(self, then):
        return "/auth/login"

    def name_of(self, user):
        return user

    def may_read_logs(self, user, dag):
        return user != "stranger"

    def may_trigger(self, user, dag):
        return user not in ("viewer", "stranger")

    def settings(self):
        return self.given

    def trigger(self, dag, run_id, conf, author):
        self.triggered.append((dag, run_id, conf, author))

    def run_state(self, dag, run_id):
        return self.run

    def published(self, run_id):
        return None


class User:
    def __init__(self, server, name):
        headers = {"accept": "text/html"} | ({"user": name} if name else {})
        self.client = TestClient(server, headers=headers)

    def get(self, path, /, **query):
        return self.client.get(URL_PREFIX + path, params=query or None)

    def reads(self, path, **query):
        answer = self.get(path, **query)
        assert answer.status_code == 200, words(answer)
        return words(answer)

    def post(self, path, /, **fields):
        csrf = hidden(self.get("/rules/yaml"))["csrf"]
        return self.client.post(URL_PREFIX + path, data={"csrf": csrf} | fields)

    def submit(self, shown, action, /, **fields):
        """Send a page's form to `action`, with its hidden fields as they were shown."""
        opening = f'<form method="post" action="({URL_PREFIX}{re.escape(action)}(?:\\?[^"]*)?)"'
        form = re.search(f"(?s){opening}.*?</form>", shown.text)
        assert form, words(shown)
        return self.client.post(html.unescape(form[1]), data=_hidden(form[0]) | fields)


def hidden(answer):
    return _hidden(answer.text)


def _hidden(text):
    pairs = re.findall(r'<input type="hidden" name="([^"]+)" value="([^"]*)"', text)
    return {name: html.unescape(value) for name, value in pairs}


def words(answer):
    """The text that a person sees."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", answer.text)).split())


class Console:
    def __init__(self, settings):
        self.host = Host(settings)
        self.app = create_app(self.host)
        self.server = FastAPI()
        self.server.mount(URL_PREFIX, self.app)

    def user(self, name="ann"):
        return User(self.server, name)


@contextmanager
def console_at(settings):
    console = Console(settings)
    with closing(console.app.state.stores):
        yield console


def add_filter(user, name, pattern=None):
    fields = {"name": name, "pattern": pattern or f"/{name}", "enabled": "on"}
    return user.submit(user.get("/rules/entry", section="filters"), "/rules/entry", **fields)


def yaml_of(answer):
    return html.unescape(re.search(r"(?s)<textarea[^>]*>\n(.*)</textarea>", answer.text)[1])
