import codecs

from hypothesis import given, settings
from hypothesis import strategies as st

from crawlwall.logs.blocks import KEPT_OF_LONG_LINE
from crawlwall.model.lines import MAX_LINE_BYTES
from tests.logs.saved import PACKERS, log, rows_of, save, surveyed

PIECES = st.one_of(
    st.sampled_from([b"\n", b"\n", b"\r\n", b"\r", codecs.BOM_UTF8, b"\0", b"\xe4\xb8", b"\x85"]),
    st.binary(max_size=12),
    st.text(max_size=6).map(str.encode),
    st.integers(-6, 12).map(lambda more: b"x" * (MAX_LINE_BYTES + more)),
    st.integers(1, 1_200_000).map(lambda size: "长".encode() * (size // 3)),
)


def reference(data):
    lines = data.split(b"\n")
    for number, raw in enumerate(lines if lines[-1] else lines[:-1], 1):
        bare = raw.removeprefix(codecs.BOM_UTF8).removesuffix(b"\r").removesuffix(b"\r")
        too_long = len(bare) > MAX_LINE_BYTES
        text = (bare[:KEPT_OF_LONG_LINE] if too_long else bare).decode("utf-8", "backslashreplace")
        yield {"file": 0, "line": number, "text": text, "too_long": too_long}


@settings(max_examples=300)
@given(st.lists(PIECES, max_size=14), st.sampled_from([None, "gzip", "zstd"]), st.integers(1, 4))
def test_any_bytes_come_out_as_the_lines_of_a_plain_reference(
    tmp_path_factory, pieces, packing, parallelism
):
    data = log(2) + b"".join(pieces)
    path = tmp_path_factory.getbasetemp() / "any-bytes.log"
    found = surveyed(save(path, PACKERS[packing](data) if packing else data))

    expected = list(reference(data))
    rows = rows_of(found, parallelism)
    assert rows == expected
    assert (found.files[0].lines, found.files[0].bytes) == (len(expected), len(data))
