"""Airflow's REST API as a user drives it, in benchmarks and tests."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import urlencode

import httpx

from benchmarks.waiting import eventually

_PATIENCE = 900


class AirflowApi:
    @contextmanager
    def logged_in(self, url: str, user: str, password: str) -> Iterator[Self]:
        self.url, self.user, self.password = url, user, password
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as self.api:
            credentials = {"username": user, "password": password}
            token = self.api.post("/auth/token", json=credentials).json()["access_token"]
            self.api.headers["Authorization"] = f"Bearer {token}"
            yield self

    def get(self, path: str) -> Any:
        return self.api.get(f"/api/v2/{path}").raise_for_status().json()

    def send(self, method: str, path: str, body: object = None) -> httpx.Response:
        answer = self.api.request(method, f"/api/v2/{path}", json=body)
        assert answer.is_success, answer.text
        return answer

    def pause(self, dag: str, paused: bool = True) -> None:
        self.send("PATCH", f"dags/{dag}", {"is_paused": paused})

    def runs(self, dag: str, kind: str) -> list[Run]:
        found = self.get(f"dags/{dag}/dagRuns?run_type={kind}&order_by=id")["dag_runs"]
        return [Run(self, dag, run["dag_run_id"]) for run in found]

    def run(self, dag: str, conf: object, meanwhile: Callable[[], object] = lambda: None) -> Run:
        """Trigger a run and wait for its end."""
        answer = self.send("POST", f"dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})
        return Run(self, dag, answer.json()["dag_run_id"]).ended(meanwhile)

    def triggered_by(self, run: Run) -> Run:
        """The run that its asset event started, once that has ended."""
        query = urlencode({"source_dag_id": run.dag, "source_run_id": run.id})

        def started() -> list[Any]:
            events = self.get(f"assets/events?{query}")["asset_events"]
            return [each for event in events for each in event["created_dagruns"]]

        first = eventually(started, _PATIENCE, every=1)[0]
        return Run(self, first["dag_id"], first["run_id"]).ended()


class Run:
    def __init__(self, stack: AirflowApi, dag: str, run_id: str) -> None:
        self.stack, self.dag, self.id = stack, dag, run_id
        self.path = f"dags/{dag}/dagRuns/{run_id}"

    def ended(self, meanwhile: Callable[[], object] = lambda: None) -> Self:
        deadline = time.monotonic() + _PATIENCE
        while self.state not in ("success", "failed"):
            assert time.monotonic() < deadline, self.tasks
            meanwhile()
            time.sleep(1)
        return self

    @property
    def state(self) -> str:
        return str(self.stack.get(self.path)["state"])

    @property
    def seconds(self) -> float:
        return float(self.stack.get(self.path)["duration"])

    @property
    def tasks(self) -> dict[str, str]:
        tasks = self.stack.get(f"{self.path}/taskInstances")["task_instances"]
        return {task["task_id"]: task["state"] for task in tasks}

    def tries(self, task: str) -> int:
        return int(self.stack.get(f"{self.path}/taskInstances/{task}")["try_number"])

    def log(self, task: str) -> str:
        lines = self.stack.get(f"{self.path}/taskInstances/{task}/logs/{self.tries(task)}")
        return json.dumps(lines["content"], ensure_ascii=False)

    def links(self, task: str) -> Any:
        return self.stack.get(f"{self.path}/taskInstances/{task}/links")["extra_links"]
