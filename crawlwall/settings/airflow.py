"""Settings of Airflow and its DAGs."""

from crawlwall.settings.base import CoreSettings, Port


class AirflowSettings(CoreSettings):
    airflow_port: Port = 28080
