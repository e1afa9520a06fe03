"""Findings as rows: the rules that hit, and a sentence that says so."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlwall.detection.observations import Mask, Numbers
from crawlwall.detection.scopes import TIME, about, timestamps
from crawlwall.detection.timeline import Windows
from crawlwall.logs.bridge import Batches
from crawlwall.model.durations import format_duration
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Policy, Rule

_EVIDENCE = pa.struct(
    {
        "indicator": pa.string(),
        "value": pa.int64(),
        "comparison": pa.string(),
        "limit": pa.int64(),
        "weight": pa.int64(),
    }
)
FINDINGS = pa.schema(
    {
        **dict.fromkeys(("site", "scope", "key", "policy"), pa.string()),
        **dict.fromkeys(("window_start", "window_end", "found_at"), TIME),
        "score": pa.int64(),
        "reason": pa.string(),
        "evidence": pa.list_(_EVIDENCE),
    }
)


class Hits(NamedTuple):
    """`hit` and `values` have a row for each of a policy's active rules, and a column a window."""

    windows: Windows
    found_at: Numbers
    hit: Mask
    values: Numbers


def worded(policy: Policy, hits: Hits) -> Batches:
    """A batch for each combination of rules that hit."""
    combinations = (1 << np.arange(len(hits.hit))) @ hits.hit
    for combination in np.unique(combinations):
        these, which = combinations == combination, combination >> np.arange(len(hits.hit)) & 1 > 0
        rules = [rule for rule, hit in zip(policy.active_rules, which, strict=True) if hit]
        windows, values = hits.windows[these], hits.values[which][:, these].astype(np.int64)
        columns = {
            "policy": pa.repeat(policy.name, len(windows)),
            "found_at": timestamps(hits.found_at[these]),
            "score": pa.repeat(sum(rule.weight for rule in rules), len(windows)),
            "reason": _reasons(policy, rules, windows, values),
            "evidence": _evidence(rules, values),
        }
        yield pa.record_batch(about(windows) | columns, FINDINGS)


def _reasons(policy: Policy, rules: list[Rule], windows: Windows, values: Numbers) -> pa.Array:
    pieces = [f"Within {format_duration(policy.window)}, this {policy.scope} showed "]
    for n, (rule, value) in enumerate(zip(rules, values, strict=True)):
        indicator = INDICATORS[rule.indicator]
        before, _, after = indicator.phrase.partition("%s")
        joint = "" if n == 0 else " and " if n == len(rules) - 1 else ", "
        if indicator.names_a_crawler:
            line, track = windows.timeline, windows.timeline.track(indicator.series)
            shown = line.seen.text("crawler_label", line.rows[track[windows.within(track)[0]]])
        else:
            shown = pa.array(value).cast(pa.string())
            after += f" ({'limit' if rule.below is None else 'minimum'} {rule.limit})"
        pieces += [joint + before, shown, after]
    return pc.binary_join_element_wise(*pieces, ".", "")


def _evidence(rules: list[Rule], values: Numbers) -> pa.Array:
    listed = [
        (rule.indicator, 0, "above" if rule.below is None else "below", rule.limit, rule.weight)
        for rule in rules
    ]
    fields = pa.array(listed, _EVIDENCE).take(np.arange(values.size) % len(rules)).flatten()
    fields[_EVIDENCE.get_field_index("value")] = pa.array(values.T.ravel())
    offsets = np.arange(0, values.size + 1, len(rules), dtype=np.int32)
    return pa.ListArray.from_arrays(offsets, pa.StructArray.from_arrays(fields, type=_EVIDENCE))
