"""Links from a task to the console's pages."""

from abc import abstractmethod
from typing import Any
from urllib.parse import urlsplit

from airflow.sdk import BaseOperator, BaseOperatorLink, conf


class ConsoleLink(BaseOperatorLink):
    """Offered once the task has set its `has_published`."""

    @abstractmethod
    def path(self, run_id: str) -> str: ...

    def get_link(self, operator: BaseOperator, *, ti_key: Any) -> str:
        if not getattr(operator, "has_published", False):
            return ""
        root = urlsplit(conf.get("api", "base_url", fallback="") or "").path.rstrip("/")
        return root + self.path(ti_key.run_id)
