import pyarrow as pa

from crawlwall.logs.plain import plain_lines
from tests.rows import combined


def test_only_lines_without_escapes_at_signs_or_long_numbers_are_plain():
    marked = ["%", "\\", "@", ">", "13800138000", "138-0013-8000"]
    lines = ["", combined("/中?d=2026-03-02&v=20100101"), *marked, "", *map(combined, marked), "a"]

    assert plain_lines(pa.array(lines)).tolist() == [True] * 2 + ([False] * 6 + [True]) * 2
    assert plain_lines(pa.array([""])).tolist() == [True]
