import pytest

from tests.logs.saved import check, line

JSON = '{"time":1728593736,"remote_addr":"198.51.100.7","host":"shop.example","uri":"/page/0"}'
VHOST = f"shop.example {line()}"
EXPECTED = {"client": "198.51.100.7", "host": "shop.example", "target": "/page/0"}
LINES = {
    "compose": f"web-1  | {JSON}",
    "timestamps": f"2024-10-10T20:55:36.123456789Z {VHOST}",
    "kubectl": f"[pod/web-7d9/nginx] 2024-10-10T20:55:36.123456789Z {JSON}",
    "syslog": f"Oct  9 20:55:36 web1 nginx[7]: {VHOST}",
}
CASES = {name: ({}, [(text, EXPECTED)]) for name, text in LINES.items()}


@pytest.fixture(scope="module")
def rows(read_cases):
    return read_cases(CASES)


@pytest.mark.parametrize("name", CASES)
def test_a_prefix_changes_nothing(rows, name):
    check(rows[name], CASES[name])
