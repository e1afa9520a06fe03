"""Results, held against their targets and written as Markdown."""

import platform
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import psutil

from benchmarks.bench import Run

_COLUMNS = ("Lines", "Seconds", "Lines/s", "MB/s", "Peak MB", "Ratio", "Target", "Met")


@dataclass(frozen=True)
class Row:
    name: str
    run: Run
    ratio: float | None = None
    of: str = ""
    """What the ratio compares with."""
    at_least: float | None = None
    at_most: float | None = None
    within_gb: float | None = None

    @property
    def targets(self) -> dict[str, bool]:
        """Each target in words, and whether it is met."""
        targets = {}
        if self.ratio is not None and self.at_least is not None:
            targets[f"at least {self.at_least:g}×"] = self.ratio >= self.at_least
        if self.ratio is not None and self.at_most is not None:
            targets[f"at most {self.at_most:g}×"] = self.ratio <= self.at_most
        if self.within_gb is not None:
            targets[f"within {self.within_gb:g} GB"] = (
                self.run.cost.peak_bytes <= self.within_gb * 1e9
            )
        return targets

    @property
    def met(self) -> bool:
        return all(self.targets.values())


@dataclass(frozen=True)
class Figure:
    """A result that is not a run over a log, such as a delay or a rate of requests."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def targets(self) -> dict[str, bool]:
        targets = {}
        if self.at_least is not None:
            targets[f"at least {_number(self.at_least)}"] = self.value >= self.at_least
        if self.at_most is not None:
            targets[f"at most {_number(self.at_most)}"] = self.value <= self.at_most
        return targets

    @property
    def met(self) -> bool:
        return all(self.targets.values())


Result = Row | Figure


def render(results: Sequence[Result]) -> str:
    runs = [_cells(row) for row in results if isinstance(row, Row)]
    figures = [
        (figure.name, f"{_number(figure.value)} {figure.unit}", *_verdict(figure))
        for figure in results
        if isinstance(figure, Figure)
    ]
    tables = (
        [("Run", *_COLUMNS), ("---", *["---:"] * 5, *["---"] * 3), *runs],
        [("Figure", "Value", "Target", "Met"), ("---", "---:", "---", "---"), *figures],
    )
    return "\n\n".join(
        "\n".join(f"| {' | '.join(cells)} |" for cells in table) for table in tables if table[2:]
    )


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _verdict(result: Result) -> tuple[str, str]:
    met = ("yes" if result.met else "**no**") if result.targets else ""
    return ", ".join(result.targets), met


def _cells(row: Row) -> tuple[str, ...]:
    run = row.run
    return (
        row.name,
        f"{run.log.lines:,}",
        f"{run.cost.seconds:.1f}",
        f"{run.lines_a_second:,.0f}",
        f"{run.bytes_a_second / 1e6:.1f}",
        f"{run.cost.peak_bytes / 1e6:,.0f}" if run.cost.peak_bytes else "",
        "" if row.ratio is None else f"{row.ratio:.2f}× {row.of}",
        *_verdict(row),
    )


def describe_machine() -> str:
    programs = (
        f"Crawlwall {version('crawlwall')}",
        f"Spark {version('pyspark')}",
        f"Python {platform.python_version()}",
        *filter(None, map(_version_of, ("java", "goaccess"))),
    )
    return (
        f"{', '.join(programs)}. {platform.system()} {platform.machine()}, "
        f"{psutil.cpu_count()} cores, {psutil.virtual_memory().total / 1e9:.0f} GB."
    )


def _version_of(program: str) -> str:
    try:
        said = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
    except FileNotFoundError:
        return ""
    return " ".join(said.replace(" - ", " ").split()[:2]).rstrip(".")
