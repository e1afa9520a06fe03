import json

import pytest

from crawlwall.model.lines import Reason
from tests.logs.saved import check, save, surveyed

AT = "2024-10-10 20:55:36"
UNRECOGNISED = {"outcome": Reason.UNRECOGNISED}


def nginx(agent="curl/8", upstream="0.001", peer="198.51.100.7", forwarded="", status="200"):
    """Values go in as they are, as nginx puts them."""
    return (
        f'{{"time_local":"10/Oct/2024:13:55:36 -0700","http_user_agent":"{agent}",'
        f'"upstream_time":{upstream},"remote_addr":"{peer}","request":"GET /a?b HTTP/1.1",'
        f'"status":{status},"http_x_forwarded_for":"{forwarded}","http_x_partner":"open"}}'
    )


def caddy(logger="http.log.access.log0", peer="198.51.100.7", **headers):
    request = {"remote_ip": peer, "method": "GET", "host": "Shop.example:443", "uri": "/a"}
    headers = {name.replace("_", "-"): values for name, values in headers.items()}
    entry = {"level": "info", "ts": 1728593736.5, "logger": logger, "status": 200}
    return json.dumps({**entry, "request": {**request, "headers": headers}})


def traefik(peer, chain):
    entry = {"ClientAddr": peer, "ClientHost": chain, "RequestPath": "/a", "level": "info"}
    return json.dumps({**entry, "StartUTC": "2024-10-10T20:55:36.123456789Z"})


CASES = {
    "nginx": (
        {},
        [
            (
                nginx(forwarded="192.0.2.66"),
                {
                    "time": AT,
                    "client": "198.51.100.7",
                    "method": "GET",
                    "target": "/a?b",
                    "status": 200,
                    "headers": {"x-partner": "open"},
                },
            ),
            (nginx(peer="10.0.0.2", forwarded="::2, 192.0.2.5"), {"client": "192.0.2.5"}),
            (
                nginx(r"\",\"remote_addr\":\"192.0.2.66"),
                {"client": "198.51.100.7", "user_agent": '","remote_addr":"192.0.2.66'},
            ),
            (nginx(r"a\x22b\x5C \xE4\xB8\xAD 100%+"), {"user_agent": 'a"b\\ 中 100%+'}),
            (nginx(r"\xFF\x1B"), {"user_agent": r"\xFF\x1B"}),
            (nginx(r"typed \\x22 \u4e2d"), {"user_agent": r"typed \x22 中"}),
            (nginx("\x7f\t\u2028" + r"\v"), {"client": "198.51.100.7"}),
            *((nginx(upstream=none), {"status": 200}) for none in ("", "-", "0.1, - : 0.2")),
            (nginx(r"\udcff \ud83d\ude00 \ud800"), {"user_agent": "\ufffd 😀 \ufffd"}),
            (nginx(status="200.0"), {"status": 200}),
            (nginx(status="009"), {"status": 9}),
            (nginx()[:-30], UNRECOGNISED),
            ("[1]", UNRECOGNISED),
            ("{}", UNRECOGNISED),
        ],
    ),
    "other-keys": (
        {},
        [
            (
                '{"@timestamp":"2024-10-10T20:55:36Z","clientIP":"::1","uri":"/a","args":"b=1",'
                '"userAgent":"c","req_id":"1"}',
                {"time": AT, "target": "/a?b=1", "user_agent": "c", "request_id": None},
            ),
            (
                '{"@timestamp":1728593736000,"clientIP":"::1","uri":"/a?b=1","args":"b=1"}',
                {"time": AT, "target": "/a?b=1"},
            ),
        ],
    ),
    "mapped": (
        {"json_fields": {"time": "t.at", "client": "who.is", "target": "to", "user_agent": "h.ua"}},
        [
            (
                '{"t":{"at":1728593736},"who.is":"198.51.100.7","ip":"::1","to":"/a",'
                '"h":{"ua":["x"]}}',
                {"time": AT, "client": "198.51.100.7", "target": "/a", "user_agent": "x"},
            )
        ],
    ),
    "caddy": (
        {},
        [
            ('{"level":"info","ts":1728593736.1,"msg":"serving"}', {"outcome": "skipped"}),
            (
                caddy(User_Agent=["a", "b"], Cookie=["REDACTED"], X_Partner=["open"]),
                {
                    "time": f"{AT}.5",
                    "host": "shop.example",
                    "user_agent": "a, b",
                    "cookie": None,
                    "headers": {"x-partner": "open"},
                },
            ),
            (caddy(Cookie=["a=1", "b=2"], Referer=[]), {"cookie": "a=1; b=2", "referer": None}),
            (caddy(peer="10.0.0.2", X_Forwarded_For=["::2", "192.0.2.5"]), {"client": "192.0.2.5"}),
            (caddy("http.log.error.log0"), {"outcome": "skipped"}),
            (caddy()[:-9], UNRECOGNISED),
        ],
    ),
    "traefik": (
        {},
        [
            (traefik("[2001:db8::1]:9", "192.0.2.66"), {"client": "2001:db8::1"}),
            (traefik("10.0.0.2:9", "192.0.2.66,192.0.2.5"), {"client": "192.0.2.5"}),
            ('{"level":"warn","msg":"no certificate"}', {"outcome": "skipped"}),
        ],
    ),
}


@pytest.fixture(scope="module")
def rows(read_cases):
    return read_cases(CASES, trusted_proxies=["10.0.0.0/8"], headers=("x-partner",))


@pytest.mark.parametrize("name", CASES)
def test_lines_are_read_by_their_keys(rows, name):
    check(rows[name], CASES[name])


def test_a_log_provides_only_what_it_keeps(tmp_path):
    save(tmp_path / "1", [caddy(Cookie=["REDACTED"])])
    save(tmp_path / "2", [traefik("10.0.0.2:9", "10.0.0.2")])
    hidden, bare = (file.format.provides for file in surveyed(tmp_path).files)
    assert hidden & {"cookie", "user_agent", "referer"} == {"user_agent", "referer"}
    assert not bare & {"cookie", "user_agent", "referer"}
