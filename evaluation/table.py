"""The results in Markdown."""

from collections.abc import Sequence

from crawlwall.model.text import counted
from evaluation.figures import AT_LEAST, AT_MOST, Tally, by_role, meets_target, share
from evaluation.labels import Role

CRAWLWALL, CROWDSEC = "Crawlwall", "CrowdSec"
_TITLES = {
    Role.PLANTED: "Planted",
    Role.DISGUISED: "Disguised",
    Role.SIMULATED_CRAWLER: "Simulated crawlers",
    Role.SIMULATED_PERSON: "Simulated people",
    Role.REAL_BROWSER: "Real browsers, model-labelled",
}


def render(every: Sequence[Tally]) -> str:
    """A row for each role, then its kinds. Kinds of people have one only if someone was stopped."""
    logs = list(dict.fromkeys(tally.log for tally in every))

    def row(title: str, alike: Sequence[Tally], target: str = "") -> list[str]:
        unit = "client" if alike[0].label.role.is_person else "page"
        return [
            title,
            counted(sum(tally.total for tally in alike), unit),
            *(_cell([tally for tally in alike if tally.log == log]) for log in logs),
            _cell(alike),
            target,
        ]

    header = [f"Stopped by {' / '.join(every[0].stopped)}", "Of", *logs, "All logs", "Target"]
    rows = [header, ["---", *["---:"] * (len(header) - 2), "---"]]
    for role, alike in by_role(every).items():
        rows.append(row(f"**{_TITLES[role]}**", alike, _target(role, share(alike, CRAWLWALL))))
        kinds = dict.fromkeys(tally.label.kind for tally in alike)
        for kind in kinds if len(kinds) > 1 else ():
            some = [tally for tally in alike if tally.label.kind == kind]
            if not role.is_person or any(any(tally.stopped.values()) for tally in some):
                rows.append(row(f"`{kind}`", some))
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def _cell(alike: Sequence[Tally]) -> str:
    return " / ".join(_figure(alike, judge) for judge in alike[0].stopped) if alike else ""


def _figure(alike: Sequence[Tally], judge: str) -> str:
    if alike[0].label.role.is_person:
        stopped = sum(tally.stopped[judge] for tally in alike)
        return f"{stopped:,} ({share(alike, judge):.2%})" if stopped else "0"
    return f"{share(alike, judge):.1%}"


def _target(role: Role, stopped: float) -> str:
    verdict = "met" if meets_target(role, stopped) else "**missed**"
    if role in AT_LEAST:
        return f"≥ {AT_LEAST[role]:.0%}: {verdict}"
    if role in AT_MOST:
        return f"≤ {AT_MOST[role]:.1%}: {verdict}" if AT_MOST[role] else f"0: {verdict}"
    return ""
