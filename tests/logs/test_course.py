from crawlwall.model.lines import VISITOR_MADE, Reason
from tests.rows import CLIENT, COURSE, QUERY_PAGE, START, column, message, parsed


def test_all_fields_are_read_with_or_without_the_last():
    values = {"body": "a=1", "referer": "http://r/", "cookie": "JSESSIONID=AB12"}

    full, older = parsed([message(**values), message(**values, connections=None)], COURSE)

    expected = values | {
        "time": START,
        "client": CLIENT,
        "method": "POST",
        "target": QUERY_PAGE,
        "user_agent": "Firefox",
        "server": "192.0.2.10",
        "reason": None,
    }
    for row, connections in ((full, 3), (older, None)):
        assert {name: row[name] for name in expected} == expected
        assert row["connections"] == connections


def test_offsets_are_honoured():
    times = ["2026-03-02T12:00:00Z", "2026-03-02T20:00:00+08:00", "2026-03-02T06:30:00-05:30"]

    assert column(parsed([message(iso=t) for t in times], COURSE), "time") == [START] * 3


def test_a_typed_separator_frames_nobody_and_cannot_close_the_gate():
    victim, iso = "198.51.100.1", START.isoformat()
    lines = [
        message(referer=f"x#CS#{victim}"),
        message(referer=f"x#CS#{victim}", connections=None),
        message(referer=f"x#CS#{victim}", agent=iso, cookie="3", connections=None),
        message(referer=f"x#CS#{victim}#CS#agent#CS#{iso}", connections=None),
        message(agent=f"x#CS#{iso}", cookie="3", connections=None),
        message(body="first line\nsecond").partition("\n")[0],
        message(body="a#CS#b\nsecond").partition("\n")[0],
    ]

    reasons = column(parsed(lines, COURSE), "reason")

    assert reasons == [Reason.SHIFTED] * 5 + [Reason.BROKEN_BODY] * 2
    assert set(reasons) <= VISITOR_MADE


def test_damaged_messages_are_quarantined():
    lines = ["hello", message()[:40], message(iso="", connections=None), message(client="")]

    assert column(parsed(lines, COURSE), "reason") == [
        Reason.UNRECOGNISED,
        Reason.UNRECOGNISED,
        Reason.BAD_TIME,
        Reason.BAD_CLIENT,
    ]
