"""Who loaded assets, and when."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from crawlwall.detection.baselines import Baselines
from crawlwall.detection.observations import Observations
from crawlwall.detection.parcels import each_bucket
from crawlwall.detection.scopes import TIME, timestamps
from crawlwall.logs.bridge import Batches

_SCHEMA = pa.schema({"site": pa.string(), "client_key": pa.string(), "time": TIME})


def asset_loads(
    observed: DataFrame, baselines: Baselines | None, groups: Collection[str] | None = None
) -> DataFrame:
    """Of every client, or only of those with a request in one of these `groups`."""

    def loads(seen: Observations) -> Batches:
        if groups is not None:
            listed = pc.is_in(seen.texts["group_key"], pa.array(list(groups), pa.string()))
            members = seen["client_key"][np.asarray(listed)[seen["group_key"]]]
            seen = seen.only(np.flatnonzero(np.isin(seen["client_key"], members)))
        (baselines or Baselines()).apply(seen)
        rows = np.flatnonzero(seen.shows("asset"))
        times = timestamps(seen["time"][rows])
        yield pa.record_batch(
            [seen.text("site", rows), seen.text("client_key", rows), times], _SCHEMA
        )

    return each_bucket(observed, loads, _SCHEMA)
