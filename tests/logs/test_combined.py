from datetime import UTC, datetime, timedelta, timezone

from hypothesis import given, settings
from hypothesis import strategies as st

from crawlwall.logs.formats.combined import recognise
from crawlwall.model.lines import Reason
from tests.rows import CLIENT, START, column, combined, parsed

TIME = "[02/Mar/2026:12:00:00 +0000]"
REST = f'{TIME} "GET / HTTP/1.1" 200 5 "-" "Firefox"'


def assert_read(cases, **options):
    for (line, expected), row in zip(cases.items(), parsed(list(cases), **options), strict=True):
        wanted = {"reason": None, **expected}
        assert {name: row[name] for name in wanted} == wanted, line


def test_everyday_variations_are_read():
    assert_read(
        {
            combined("/a?b=1", status=404, referer="http://r/"): {
                "client": CLIENT,
                "time": START,
                "method": "GET",
                "target": "/a?b=1",
                "protocol": "HTTP/1.1",
                "status": 404,
                "bytes": 512,
                "referer": "http://r/",
                "user_agent": "Firefox",
                "site": "default",
                "direct": False,
            },
            f'{CLIENT} - - {TIME} "GET / HTTP/1.0" 304 -': {"bytes": None, "user_agent": None},
            f'{CLIENT} - - {TIME} "GET / HTTP/1.0" - -': {"status": None},
            f"{CLIENT} - - {REST} 0.013 upstream=a": {"user_agent": "Firefox"},
            f"{CLIENT} - jo doe [x] {REST}": {"client": CLIENT, "time": START},
            f'{CLIENT} - "" {REST}': {"client": CLIENT, "user_agent": "Firefox"},
            f"{CLIENT} ident - {REST}": {"client": CLIENT},
            f"{CLIENT} - 198.51.100.1 - - {REST}": {"client": CLIENT},
            combined("/a b  c"): {"target": "/a b  c", "protocol": "HTTP/1.1"},
            combined("https://other.example:8443/a?b"): {"target": "/a?b", "site": "default"},
            combined("http://other.example"): {"target": "/"},
            combined("*", method="OPTIONS"): {"method": "OPTIONS", "target": "*"},
            f'{CLIENT} - - {TIME} "GET /old" 200 5': {"target": "/old", "protocol": None},
            f'{CLIENT} - - {TIME} "-" 408 0 "-" "-"': {"method": None, "target": None},
            f'{CLIENT} - - {TIME} "" 400 0 "-" "-"': {"method": None, "status": 400},
            rf'{CLIENT} - - {TIME} "\x16\x03\x01" 400 0 "-" "-"': {"method": None},
            combined(r"/\"a\\", agent=r"b \"c\" 5%+"): {
                "target": '/"a\\',
                "user_agent": 'b "c" 5%+',
            },
            combined(r"/\x22a\x5C"): {"target": '/"a\\'},
            combined(r"/\xE4\xB8\xAD\x1B"): {"target": r"/中\x1B"},
            combined(r"/\xB0\xA1\x22"): {"target": r'/\xB0\xA1"'},
            combined(r"/\\x22"): {"target": r"/\x22"},
        },
    )


def test_a_line_that_cannot_be_read_gets_its_reason():
    unrecognised, bad_time = {"reason": Reason.UNRECOGNISED}, {"reason": Reason.BAD_TIME}
    times = [
        "30/Feb/2026:12:00:00 +0000",
        "02/Foo/2026:12:00:00 +0000",
        "02/Mar/2026:24:00:00 +0000",
        "02/Mar/2026:12:60:00 +0000",
        "02/Mar/2026:12:00:00",
        "02/Mar/2026:12:00:00 +9900",
        "02/Mar/2026:12:00:00 +0090",
        "02/Mar/2026:12:00:00 00100",
        "02/Mar/0000:12:00:00 +0000",
        "31/Dec/9999:23:00:00 -0500",
    ]
    assert_read(
        {
            combined(): {},
            "hello": unrecognised,
            combined() * 2: unrecognised,
            combined()[:-3]: unrecognised,
            combined()[:60]: unrecognised,
            combined(status="OK"): unrecognised,
            combined(client="999.1.1.1"): {"reason": Reason.BAD_CLIENT},
            combined(client="-"): {"reason": Reason.BAD_CLIENT},
            **{combined().replace(TIME, f"[{time}]"): bad_time for time in times},
        },
    )


def test_blank_lines_are_skipped():
    assert column(parsed([combined(), "", " \t"]), "skip") == [False, True, True]


def test_a_virtual_host_in_front_is_the_site_and_never_the_client():
    assert_read(
        {
            f"Shop.Example:443 {CLIENT} - - {REST}": {"site": "shop.example", "client": CLIENT},
            f"shop.example. {CLIENT} - - {REST}": {"site": "shop.example"},
            f"_ {CLIENT} - - {REST}": {"site": "default"},
            f"198.51.100.1 10.0.0.1 - - {REST}": {"site": "198.51.100.1", "client": "10.0.0.1"},
            f'a.example "{CLIENT}, 10.0.0.2" 10.0.0.1 - - {REST}': {"client": CLIENT},
            f"a.example - 10.0.0.1 - - {REST}": {"client": "10.0.0.1", "site": "a.example"},
            f"a.example {CLIENT} - x - y {REST}": {"client": CLIENT},
            f'a.example "198.51.100.1 - x" {CLIENT} - - {REST}': {"reason": Reason.SHIFTED},
        },
        trusted_proxies=["10.0.0.0/8"],
    )


def test_a_forwarded_header_in_front_cannot_frame_another_address():
    assert_read(
        {
            f"198.51.100.1, {CLIENT} - - {REST}": {"client": CLIENT},
            f"198.51.100.1 - x, {CLIENT} - - {REST}": {"reason": Reason.SHIFTED},
        },
    )


def test_nobody_is_framed_where_the_first_lines_do_not_show_the_layout():
    victim, proxy = "198.51.100.1", "10.0.0.1"
    files = {
        f"{CLIENT} - - {REST}": f"{victim} - x, {CLIENT} - - {REST}",
        f"192.0.2.10 {proxy} - - {REST}": f"{victim} {proxy} - - {REST}",
        f'{proxy} - - {REST} "-"': f'{proxy} - - {REST} "{victim}"',
        f'{proxy} - - {REST} "a=1"': f'{proxy} - - {REST} "{victim}"',
    }
    for usual, hostile in files.items():
        layout = recognise([usual] * 100, None)[0]

        [row] = parsed([hostile], layout, trusted_proxies=["10.0.0.0/8"])

        assert row["reason"] or row["client"] == proxy, hostile


def test_variants_are_told_apart():
    def name(line):
        return recognise([line], None)[0].name

    assert name(combined()) == "combined"
    assert name(f'{CLIENT} - - {TIME} "GET / HTTP/1.0" 200 5') == "common"
    assert name(combined() + ' 7 "web@docker" "http://10.0.0.2" 3ms') == "traefik"
    assert name(combined() + " 89 0.001 [web-80] [] 10.0.0.5:80 59 0.0 200 " + "a" * 32) == (
        "ingress-nginx"
    )
    assert recognise(["hello"], None) is None


@settings(max_examples=3)
@given(
    st.lists(
        st.tuples(
            st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1)),  # noqa: DTZ001
            st.integers(-12 * 60, 14 * 60),
            st.booleans(),
        ),
        min_size=150,
        max_size=150,
    )
)
def test_every_offset_and_fraction_gives_the_same_instant(cases):
    lines, instants = [], []
    for naive, minutes, fraction in cases:
        instant = naive.replace(tzinfo=UTC, microsecond=naive.microsecond * fraction)
        local = instant.astimezone(timezone(timedelta(minutes=minutes)))
        text = f"{local:%d/%b/%Y:%H:%M:%S{'.%f' * fraction} %z}"
        lines.append(combined().replace(TIME, f"[{text}]"))
        instants.append(instant)

    assert column(parsed(lines), "time") == instants
