"""A scan's cleaned lines, as Parquet files that Spark's tasks write and read themselves.

The JVM would turn each batch into rows and back.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import polars as pl
import pyarrow.parquet as pq

from crawlwall.cleaning.clean import CLEANED
from crawlwall.logs.bridge import as_table
from crawlwall.model.lines import Outcome, Reason

FATES = [fate.value for fate in (*Outcome, *Reason)]
"""Each has a folder, by its place here."""
KEPT, FILTERED = FATES.index(Outcome.KEPT), FATES.index(Outcome.FILTERED)


class RowGroup(NamedTuple):
    file: Path
    number: int
    fate: int


def folder_of(root: Path, fate: int) -> Path:
    return root / f"fate={fate}"


@contextmanager
def part(root: Path, number: int) -> Iterator[Callable[[pl.DataFrame], None]]:
    """A function that takes batches from `clean`. They replace those of an earlier attempt.

    The kept requests' folder is published as it is, so it must have no column that only rejects
    need: a reject's reason picks its folder, and its text takes the target's place.
    """
    drafts = [root / f".{uuid4().hex}" for _ in FATES]
    with ExitStack() as files:
        writers: dict[int, pq.ParquetWriter] = {}

        def write(batch: pl.DataFrame) -> None:
            rows = batch.with_columns(
                fate=pl.coalesce("reason", "outcome"), target=pl.coalesce("text", "target")
            )
            for (name,), alike in rows.select(*CLEANED.names, "fate").group_by("fate"):
                if (fate := FATES.index(name)) not in writers:
                    writer = pq.ParquetWriter(drafts[fate], CLEANED, write_statistics=["time"])
                    writers[fate] = files.enter_context(writer)
                writers[fate].write_table(as_table(alike, CLEANED))

        yield write
    for fate, draft in enumerate(drafts):
        file = folder_of(root, fate) / f"part-{number:05}.parquet"
        if fate in writers:
            file.parent.mkdir(exist_ok=True)
            draft.replace(file)
        else:
            file.unlink(missing_ok=True)


def row_groups(root: Path, fates: Iterable[int]) -> list[RowGroup]:
    return [
        RowGroup(file, number, fate)
        for fate in fates
        for file in sorted(folder_of(root, fate).glob("*.parquet"))
        for number in range(pq.read_metadata(file).num_row_groups)
    ]


def read(groups: Iterable[RowGroup], columns: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Those of the columns that are stored, and `outcome`, `reason` and `filtered`."""
    for group in groups:
        with pq.ParquetFile(group.file) as file:
            table = file.read_row_group(group.number, columns, use_threads=False)
        fate, rejected = FATES[group.fate], group.fate >= len(Outcome)
        yield pl.DataFrame(table).with_columns(
            outcome=pl.lit(Outcome.QUARANTINED.value if rejected else fate),
            reason=pl.lit(fate if rejected else None, pl.String),
            filtered=group.fate == FILTERED,
        )
