"""The copies that one start of Spark makes."""

from collections.abc import Iterator, Mapping, Sequence

from py4j.protocol import Py4JJavaError
from pyspark.errors import PySparkException

from crawlwall.lake.lake import open_lake
from crawlwall.model.errors import CrawlwallError
from crawlwall.model.imports import Import
from crawlwall.settings import Settings
from crawlwall_jobs.jvm import deepest_cause
from crawlwall_jobs.session import spark_session
from crawlwall_jobs.transfer.exporting import export_reports
from crawlwall_jobs.transfer.importing import import_table
from crawlwall_jobs.transfer.server import open_server


def imports(settings: Settings, wanted: Sequence[Import], urls: Mapping[str, str]) -> Iterator[str]:
    """Does the work as it is iterated. One table that fails does not hold the others back."""
    failures = []
    with spark_session(settings, connectors=True) as spark, open_lake(spark, settings) as lake:
        for each in wanted:
            try:
                with open_server(
                    f"the Connection {each.connection}", urls[each.connection]
                ) as source:
                    yield import_table(lake, source, each, settings)
            except CrawlwallError as error:
                failures.append(f"{each.table}: {error}")
            except (Py4JJavaError, PySparkException) as error:
                failures.append(f"{each.table}: Spark failed: {deepest_cause(str(error))}")
    if failures:
        raise CrawlwallError(". ".join(failures))


def export(settings: Settings, connection: str, urls: Mapping[str, str]) -> Iterator[str]:
    with (
        spark_session(settings, connectors=True) as spark,
        open_server(f"the Connection {connection}", urls[connection]) as target,
    ):
        yield export_reports(spark, target, settings)
