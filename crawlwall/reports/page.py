"""`report.html`: one page that needs no network and runs no script."""

from collections import Counter

from crawlwall.decisions.groups import in_words
from crawlwall.model.addresses import Shield
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.summary import Evidence, Offender, Report
from crawlwall.reports.chart import draw, timeline
from crawlwall.reports.declared import tally
from crawlwall.reports.templating import environment
from crawlwall.reports.unjudged import REMEDIES, unjudged


def render_report(report: Report) -> str:
    summary = report.summary
    if any(problem.check == "personal_data_masked" for problem in summary.quality.problems):
        # A report gets passed around, so it quotes no request when masking is known to have failed.
        quotes = ("offenders", "pages", "rejects", "suggestions")
        report = report.model_copy(update={name: [] for name in quotes})
    quarantine: Counter[str] = Counter()
    for source in summary.sources:
        quarantine.update({reason.value: count for reason, count in source.rejects.items()})
    jinja = environment(styles=("report.css",))
    jinja.filters.update(draw=draw, measured=_measured, countable=_countable, group=_group)
    return jinja.get_template("report.html").render(
        report=report,
        summary=summary,
        # Without this, a failed gate would read as a site with no crawlers.
        withheld=not summary.quality.passed and not summary.decisions,
        unjudged=unjudged(summary),
        declared=tally(summary.crawlers),
        remedies=REMEDIES,
        indicators=INDICATORS,
        search_engines=summary.shielded.get(Shield.SEARCH_ENGINE, 0),
        exempt=summary.shielded.get(Shield.EXEMPT, 0),
        timeline=timeline(report.timeline, report.bucket_seconds),
        quarantine=(+quarantine).most_common(),
    )


def _group(offender: Offender) -> str:
    return in_words(offender.key, next(iter(offender.samples), None))


def _countable(evidence: list[Evidence]) -> list[Evidence]:
    """A crawler's name is no measurement, and the reason gives it."""
    return [item for item in evidence if not INDICATORS[item.indicator].names_a_crawler]


def _measured(evidence: Evidence) -> str:
    return INDICATORS[evidence.indicator].phrase.replace("%s", f"{evidence.value:,}")
