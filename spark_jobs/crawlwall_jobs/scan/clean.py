"""Stage one: read, parse, clean and store every line, then profile what was stored."""

from datetime import UTC, datetime

from pyspark.sql import SparkSession

from crawlwall.cleaning.profile import busiest_sites, profile_sources, server_loads
from crawlwall.logs.reader import reading_errors
from crawlwall.logs.survey import LogFile, Survey
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.quality import SourceProfile
from crawlwall.settings import Settings
from crawlwall_jobs.parsing import cleaned_lines
from crawlwall_jobs.scan.stored import Stored
from crawlwall_jobs.scan.workspace import Profile, Workspace

_NEEDED = frozenset(field for indicator in INDICATORS.values() for field in indicator.needs)


def clean(spark: SparkSession, workspace: Workspace, settings: Settings, survey: Survey) -> None:
    stored = Stored(spark, workspace)
    cleaned = cleaned_lines(spark, survey, workspace.plan.options, workspace.rules, settings)
    with reading_errors():
        stored.write_lines(cleaned)
    lines, requests = stored.lines(), stored.requests()
    surveyed = [_surveyed(file) for file in survey.files]
    sources, shielded = profile_sources(lines, surveyed, datetime.now(UTC))
    logged = {f for file in survey.files for part in file.sections for f in part.format.provides}
    profile = Profile(
        sources=sources,
        passed_over=survey.passed_over,
        shielded=shielded,
        servers=server_loads(lines) if "server" in logged else [],
        # Without hosts there is one site, and any request names it.
        sites=busiest_sites(requests if "host" in logged else requests.limit(1)),
    )
    workspace.profile_file.write_text(profile.model_dump_json(), "utf-8")


def _surveyed(file: LogFile) -> SourceProfile:
    lacks = {field for section in file.sections for field in _NEEDED - section.format.provides}
    return SourceProfile(
        source=file.source, format=file.format.name, lacks=sorted(lacks), lines=file.lines
    )
