"""What the console needs of the Airflow that it runs in. Nothing here imports Airflow."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

from crawlwall.settings import Settings
from crawlwall_console.published import Published


class RunState(NamedTuple):
    state: str | None
    """As Airflow words it, or None if it has no such run."""
    paused: bool = False


class Host(Protocol):
    @property
    def login(self) -> Callable[..., Any]:
        """A FastAPI dependency that gives the user, or refuses."""

    @property
    def secret(self) -> str:
        """The same on every API server."""

    def login_url(self, then: str) -> str: ...

    def name_of(self, user: Any) -> str: ...

    def may_read_logs(self, user: Any, dag: str) -> bool: ...

    def may_trigger(self, user: Any, dag: str) -> bool: ...

    def settings(self) -> Settings: ...

    def trigger(self, dag: str, run_id: str, conf: dict[str, Any], author: str) -> None: ...

    def run_state(self, dag: str, run_id: str) -> RunState: ...

    def published(self, run_id: str) -> Published | None:
        """What a run of the scan DAG has published."""
