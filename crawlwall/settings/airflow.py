"""Settings of Airflow and its DAGs."""

from typing import Any

from pydantic import Field

from crawlwall.model.base import Data
from crawlwall.settings.base import CoreSettings, Port


class Notifier(Data):
    """One of Airflow's notifiers. Its arguments may be templates over `alert`."""

    path: str = Field(pattern=r"^\w+(\.\w+)+$")
    arguments: dict[str, Any] = Field(default={}, repr=False)


class AirflowSettings(CoreSettings):
    airflow_port: Port = 28080
    airflow_url: str | None = Field(default=None, pattern=r"^https?://[^/@?#\s]+(/[^?#\s]*)?$")
    """The user's own Airflow, in place of the one that `crawlwall up` runs."""
    spark_nice: int = Field(default=0, ge=0, le=19)
    """How much further a DAG's Spark jobs yield the cores than their task does."""
    notifiers: tuple[Notifier, ...] = ()
    """Where alerts go, unless Airflow has the Variable `crawlwall_notifiers`."""
