import polars as pl

from crawlwall.logs.columns import as_map, cut
from crawlwall.logs.packed import as_blob, unpacked
from tests.jobs.erasure.searching import in_blob


def test_a_blob_holds_its_rows_and_no_byte_of_what_was_left_out():
    lines = pl.Series(
        ["a text that stays here?secret-of-the-first", "secret-of-the-second?x", None]
    )
    text = cut(lines, "?")[0]
    whole = pl.DataFrame({"text": text, "map": as_map({"a": text}), "n": [1, 2, 3]})

    for batch in (whole.filter(pl.col("n") != 2), whole.head(1)):
        blob = as_blob(batch).item()

        assert unpacked(blob).to_dicts() == batch.to_dicts()
        assert unpacked(blob, ["n", "absent"]).columns == ["n"]
        assert b"stays here" in in_blob(blob)
        assert b"secret" not in in_blob(blob)
