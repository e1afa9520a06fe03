"""Charts as SVG without styles or scripts: `console.css` draws them, in either theme."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pygal
from markupsafe import Markup
from pygal.etree import etree

from crawlwall.reports.templating import clip

WIDTH = 1100
_LABEL_WIDTH = 110
_FEWEST_BARS = 12


class Chart(NamedTuple):
    """For the macro `parts.chart`."""

    svg: Markup
    names: list[str]


def bars(
    labels: Sequence[str],
    series: Mapping[str, Sequence[float | None]],
    *,
    stacked: bool = True,
    height: int = 240,
    width: int = WIDTH,
) -> Chart:
    """Each series has a value for each label. There are six colours, the third of which is red."""
    labels = [clip(label, 40) for label in labels]
    blanks = max(_FEWEST_BARS - len(labels), 0)
    every = -(-(len(labels) + blanks) * _LABEL_WIDTH // width)
    shown = [label if place % every == 0 else "" for place, label in enumerate(labels)]
    chart = (pygal.StackedBar if stacked else pygal.Bar)(
        width=width,
        height=height,
        margin=8,
        margin_right=24,
        css=[],
        js=[],
        style=pygal.style.Style(label_font_size=12, major_label_font_size=12),
        show_legend=False,
        x_labels=shown + [""] * blanks,
        truncate_label=-1,
        min_scale=2,
        max_scale=5,
        value_formatter=_figure,
    )
    for name, values in series.items():
        points = [
            {"value": value, "tooltip": f"{label}, {clip(name)}: {_figure(value)}"}
            if value
            else None
            for label, value in zip(labels, values, strict=True)
        ]
        chart.add("", points + [None] * blanks)
    svg = chart.render_tree()
    for parent in list(svg.iter()):
        parent.attrib.pop("style", None)
        unwanted = {"defs", "desc", "script"} | ({"title"} if parent is svg else set())
        parent[:] = [
            each for each in parent if isinstance(each.tag, str) and each.tag not in unwanted
        ]
    svg.attrib.clear()
    svg.set("viewBox", f"0 0 {width} {height}")
    return Chart(Markup(etree.tostring(svg, encoding="unicode")), list(series))


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
