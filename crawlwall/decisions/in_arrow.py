"""The fold on Spark's executors. Only names and times become Python objects."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import pyarrow as pa

from crawlwall.decisions.choice import Claim, Terms, fold


def fold_batches(
    terms: Mapping[str, Terms], batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    """From a row for each key, with its `findings`, to a row for each decision."""
    for batch in batches:
        findings = batch["findings"].flatten()
        claims = map(
            Claim,
            (terms[name] for name in findings.field("policy").to_pylist()),
            _millis(findings.field("window_start")),
            _millis(findings.field("found_at")),
            strict=True,
        )
        chosen, first = [], 0
        for row, count in enumerate(batch["findings"].value_lengths().to_pylist()):
            for place, decided_at, sentence in fold(list(islice(claims, count))):
                chosen.append((row, first + place, decided_at, sentence.until))
            first += count
        if chosen:
            rows, places, *times = (pa.array(c, pa.int64()) for c in zip(*chosen, strict=True))
            keys = batch.drop_columns("findings").take(rows)
            names = [*keys.column_names, "finding", "decided_ms", "until_ms"]
            yield pa.record_batch([*keys.columns, findings.take(places), *times], names)


def _millis(times: pa.Array) -> list[int]:
    return [micros // 1000 for micros in times.cast(pa.int64()).to_pylist()]
