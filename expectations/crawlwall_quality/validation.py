"""Have Great Expectations evaluate checks on a frame with one row per source, server or run."""

import logging
from collections.abc import Mapping
from string import Template

import pandas as pd

from crawlwall_quality.checks import Definition
from crawlwall_quality.deferred import deferred
from crawlwall_quality.judging import Evaluation, Subjects

# It logs 200 lines on import, and a trace for what it cannot evaluate, which `fault` reports.
logging.getLogger("great_expectations").setLevel(logging.CRITICAL)

# Only expectations about distributions use these two, which take 1.6 s of a 5.1 s import.
with deferred("altair", "scipy.stats"):
    import great_expectations as gx
    from great_expectations.core import ExpectationValidationResult
    from great_expectations.data_context.types.base import (
        DataContextConfig,
        InMemoryStoreBackendDefaults,
        ProgressBarsConfig,
    )
    from great_expectations.datasource.fluent.interfaces import Batch
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

GX_VERSION = gx.__version__


def evaluate(subjects: Subjects) -> list[Evaluation]:
    """One evaluation for each definition, whatever Great Expectations makes of it."""
    if not subjects.rows:
        return [Evaluation(definition) for definition in subjects.definitions]
    frame = pd.DataFrame(subjects.rows, dtype="int64")
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("profiles").add_dataframe_asset("sources")
    batch = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    # Not as one suite, which drops an unknown expectation and is lost whole to an invalid one.
    return [_evaluate(batch, len(frame), definition) for definition in subjects.definitions]


def _evaluate(batch: Batch, rows: int, definition: Definition) -> Evaluation:
    arguments = {**definition.arguments, "catch_exceptions": False}
    try:
        expectation = ExpectationConfiguration(definition.expectation, arguments).to_domain_obj()
        result = batch.validate(expectation, result_format="COMPLETE")
    except Exception as error:
        return Evaluation(definition, fault=" ".join(str(error).split()) or type(error).__name__)
    failing = result.result.get("unexpected_index_list") or []
    # It passes over empty values, and those rows would count as having met the expectation.
    judged = result.result.get("element_count") == rows and not result.result.get("missing_count")
    if not judged or bool(result.success) == bool(failing):
        return Evaluation(definition, fault="Great Expectations did not judge every source")
    return Evaluation(definition, _statement(result), failing)


def _statement(result: ExpectationValidationResult) -> str:
    result.render()
    assert result.expectation_config
    assert result.expectation_config.rendered_content
    content = result.expectation_config.rendered_content[0].value
    params: Mapping[str, Mapping[str, object]] = content.params or {}
    values = {name: f"`{str(p['value']).removesuffix('.0')}`" for name, p in params.items()}
    return Template(content.template or "").safe_substitute(values)
