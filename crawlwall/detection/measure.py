"""Every indicator's value in every window."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from crawlwall.detection.baselines import Baselines
from crawlwall.detection.conditions import MEASURED
from crawlwall.detection.observing import observe
from crawlwall.detection.readings import Reading
from crawlwall.detection.scopes import TIME, Timelines, about, in_scopes
from crawlwall.logs.bridge import Batches
from crawlwall.model.durations import millis
from crawlwall.model.indicators import INDICATORS
from crawlwall.model.policies import Scope, Window
from crawlwall.model.rule_set import RuleSet

_SCHEMA = pa.schema(
    {
        **dict.fromkeys(("site", "scope", "key"), pa.string()),
        **dict.fromkeys(("window_start", "window_end"), TIME),
        **dict.fromkeys(INDICATORS, pa.int64()),
    }
)
_WINDOWS_AT_ONCE = 100_000


def indicators(
    requests: DataFrame,
    rules: RuleSet,
    wanted: Collection[tuple[Scope, Window]],
    baselines: Baselines | None = None,
    starts: Collection[int] | None = None,
) -> DataFrame:
    """For each key and window with a kept request, or only for the windows with these `starts`.

    The `filtered` requests are among those given: they show who loads assets.
    """
    fitting = {s: [i for i in INDICATORS.values() if s in i.scopes] for s, _ in wanted}
    short_gap = millis(rules.short_gap)

    def measure(lines: Timelines, scope: Scope) -> Batches:
        for kind in (window for of, window in wanted if of is scope):
            every = lines[scope].windows(kind)
            if starts is not None:
                every = every[np.isin(every.start, list(starts))]
            for first in range(0, len(every), _WINDOWS_AT_ONCE):
                windows = every[first : first + _WINDOWS_AT_ONCE]
                columns = dict.fromkeys(INDICATORS, pa.nulls(len(windows), pa.int64()))
                for each in fitting[scope]:
                    values = Reading(each, short_gap).values(lines.measured(each, windows))
                    columns[each.name] = pa.array(values, from_pandas=True).cast(pa.int64())
                yield pa.record_batch(about(windows) | columns, _SCHEMA)

    observed = observe(requests.where(MEASURED), rules, shielded_too=True)
    longest = max(millis(window.length) for _, window in wanted)
    return in_scopes(observed, baselines, fitting, longest, measure, _SCHEMA)
