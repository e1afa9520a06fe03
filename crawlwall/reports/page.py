"""`report.html`: one page that needs no network and runs no script."""

from collections import Counter

from crawlwall.model.addresses import Shield
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.summary import Evidence, Report
from crawlwall.reports.chart import draw, timeline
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
    jinja.filters.update(draw=draw, measured=_measured)
    return jinja.get_template("report.html").render(
        report=report,
        summary=summary,
        # Without this, a failed gate would read as a site with no crawlers.
        withheld=not summary.quality.passed and not summary.decisions,
        unjudged=unjudged(summary),
        remedies=REMEDIES,
        indicators=INDICATORS,
        search_engines=summary.shielded.get(Shield.SEARCH_ENGINE, 0),
        exempt=summary.shielded.get(Shield.EXEMPT, 0),
        timeline=timeline(report.timeline, report.bucket_seconds),
        quarantine=(+quarantine).most_common(),
    )


def _measured(evidence: Evidence) -> str:
    return INDICATORS[evidence.indicator].phrase % f"{evidence.value:,}"
