import gzip

import pytest

from crawlwall.model.errors import CrawlwallError
from crawlwall.model.lines import Reason
from tests.logs.saved import check, rows_of, save, surveyed

SKIPPED = {"outcome": "skipped"}
SHORT = "#Fields: date time c-ip cs-uri-stem"
SWAPPED = "#Fields: date time cs-uri-stem c-ip"
IIS = (
    "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query c-ip cs(User-Agent) cs(Cookie) "
    "sc-status sc-win32-status X-Forwarded-For cs(X-Partner)"
)
AT = "2024-10-10 20:55:36"


def cloudfront(stem="/", agent="curl/8", query="-", forwarded="-", peer="198.51.100.7", more=9):
    values = ["2024-10-10", "20:55:36", "FRA56-P1", "703", peer, "GET", "d1.cloudfront.net", stem]
    values += ["200", "-", agent, query, "a=1;%20b=2", "Hit", "id==", "shop.example", "https", "62"]
    return "\t".join([*values, "0.1", forwarded, "-", "-", "Hit", "HTTP/2.0", *"-" * more])


CASES = {
    "iis": (
        {},
        [
            ("#Software: Microsoft Internet Information Services 10.0", SKIPPED),
            (IIS, SKIPPED),
            (
                f"{AT} 10.0.0.1 GET /a b=c+d 198.51.100.7 Bot/2+(x;++http://b.example) a=1;+b=2+ "
                "404 0 192.0.2.66 open",
                {
                    "time": AT,
                    "client": "198.51.100.7",
                    "target": "/a?b=c+d",
                    "user_agent": "Bot/2 (x; +http://b.example)",
                    "cookie": "a=1; b=2+",
                    "status": 404,
                    "server": "10.0.0.1",
                    "headers": {"x-partner": "open"},
                },
            ),
            (
                f'{AT} 10.0.0.1 GET /" - 10.0.0.2 "#Fields: - 200 0 192.0.2.66,+198.51.100.8 - ',
                {"client": "198.51.100.8", "target": '/"'},
            ),
            (
                f"{AT} 10.0.0.1 GET /a b 192.0.2.66 198.51.100.7 - - 200 0 - -",
                {"outcome": Reason.SHIFTED},
            ),
            (f"{AT} 10.0.0.1 GET /a", {"outcome": Reason.UNRECOGNISED}),
            (f"\ufeff{SWAPPED}", SKIPPED),
            (f"{AT}.25 /b 198.51.100.9", {"time": f"{AT}.25", "client": "198.51.100.9"}),
            ("2024-13-10 20:55:36 /b 198.51.100.9", {"outcome": Reason.BAD_TIME}),
            ("#Fields: time cs-method", SKIPPED),
            ("20:55:36 GET", {"outcome": Reason.UNRECOGNISED}),
        ],
    ),
    "headless-iis": (
        {},
        [(f"{AT} ::1 GET / - 80 - 198.51.100.7 a+b - 200 0 0 5", {"user_agent": "a b"})],
    ),
    "quoted": (
        {},
        [
            ("#Fields: date time cs(User-Agent) c-ip cs-uri", SKIPPED),
            (
                f'{AT} "a+b ""c"" 192.0.2.66" 198.51.100.7 /x?y',
                {"user_agent": 'a+b "c" 192.0.2.66', "client": "198.51.100.7", "target": "/x?y"},
            ),
        ],
    ),
    "cloudfront": (
        {},
        [
            (
                cloudfront("/a%2520b", "A%20B%2520(+c)%20%22%E4%B8%AD%zz", "q=%2525&r=%26"),
                {
                    "time": AT,
                    "host": "shop.example",
                    "target": "/a%20b?q=%25&r=%26",
                    "user_agent": 'A B (+c) "中%zz',
                    "cookie": "a=1; b=2",
                    "request_id": "id==",
                    "protocol": "HTTP/2.0",
                },
            ),
            (cloudfront(forwarded="192.0.2.66", more=12), {"client": "198.51.100.7"}),
            (cloudfront(forwarded="::2,%20192.0.2.5", peer="10.0.0.2"), {"client": "192.0.2.5"}),
            (cloudfront()[:80], {"outcome": Reason.UNRECOGNISED}),
        ],
    ),
}


@pytest.fixture(scope="module")
def rows(read_cases):
    return read_cases(CASES, trusted_proxies=["10.0.0.0/8"], headers=("x-partner",))


@pytest.mark.parametrize("name", CASES)
def test_lines_are_read_as_their_fields_say(rows, name):
    check(rows[name], CASES[name])


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
def test_a_file_is_cut_wherever_its_layout_changes(tmp_path, pack):
    run = [f"{AT} ::1 /#Fields:{'x' * 50}"] * 9000
    lines = [SHORT, *run, SHORT, *run, SWAPPED, *run, SHORT, *run]
    found = surveyed(save(tmp_path / "a", pack("\r\n".join(lines).encode())))

    [file] = found.files
    assert [(each.cuts[0].lines, each.format.fields[2]) for each in file.sections] == [
        (0, "c-ip"),
        (18_002, "cs-uri-stem"),
        (27_003, "c-ip"),
    ]
    assert [(row["line"], row["text"]) for row in rows_of(found)] == list(enumerate(lines, 1))


def test_a_file_of_header_lines_alone_is_a_log(tmp_path):
    assert surveyed(save(tmp_path / "a", ["#Version: 1.0", SHORT])).files[0].lines == 2


def test_endless_layouts_are_refused(tmp_path):
    lines = [each for n in range(21) for each in (f"{SHORT} x-{n}", f"{AT} ::1 / -")]
    with pytest.raises(CrawlwallError, match="over 20 different #Fields"):
        surveyed(save(tmp_path / "a", lines))
