"""From the logs a user named to parsed lines."""

from collections.abc import Callable
from functools import reduce
from multiprocessing.pool import ThreadPool
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from crawlwall.cleaning.clean import clean, flag_duplicates
from crawlwall.cleaning.masking import key_frame
from crawlwall.logs.identify import find_logs
from crawlwall.logs.known_ranges import proxy_ranges
from crawlwall.logs.parse import parse
from crawlwall.logs.reader import read_lines
from crawlwall.logs.survey import Survey, survey_found
from crawlwall.model.rule_set import RuleSet
from crawlwall.model.scan import LogOptions
from crawlwall.settings import Settings


def start_survey(options: LogOptions, settings: Settings, scratch: Path) -> Callable[[], Survey]:
    """Refuse bad files at once, then count lines while Spark starts. Call the result to wait."""
    proxy_ranges(options.trusted_proxies)
    found = find_logs(options, settings, scratch)
    pool = ThreadPool(1)
    pending = pool.apply_async(survey_found, (found,))
    pool.close()
    return pending.get


def parsed_lines(
    spark: SparkSession, survey: Survey, options: LogOptions, headers: tuple[str, ...] = ()
) -> list[tuple[bool, DataFrame]]:
    """For each format, whether it has request ids, and its parsed lines."""
    proxies = proxy_ranges(options.trusted_proxies)
    return [
        (
            "request_id" in layout.provides,
            parse(lines, layout, trusted_proxies=proxies, site=options.site, headers=headers),
        )
        for layout, lines in read_lines(spark, survey)
    ]


def cleaned_lines(
    spark: SparkSession, survey: Survey, options: LogOptions, rules: RuleSet, settings: Settings
) -> DataFrame:
    """Every line with its outcome. Filtered requests are there to be counted only."""
    parsed = parsed_lines(spark, survey, options, rules.secret_headers)
    key = key_frame(spark, settings.key_for_masking())
    parts = []
    for with_ids in (False, True):
        if frames := [frame for has_ids, frame in parsed if has_ids == with_ids]:
            part = clean(reduce(DataFrame.union, frames), rules, key, detail_of_filtered=False)
            parts.append(flag_duplicates(part) if with_ids else part)
    return reduce(DataFrame.union, parts)
