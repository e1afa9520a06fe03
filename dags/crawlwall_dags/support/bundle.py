"""The DAGs of the installed Crawlwall, as a DAG bundle."""

from pathlib import Path
from typing import Any

from airflow.dag_processing.bundles.local import LocalDagBundle

import crawlwall_dags


class InstalledBundle(LocalDagBundle):
    """Each machine finds them in its own installation, wherever that is."""

    def __init__(self, **options: Any) -> None:
        super().__init__(path=str(Path(crawlwall_dags.__file__).parent), **options)
