import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crawlwall.logs.formats.custom import from_log_format
from crawlwall.model.errors import UsageError
from crawlwall.model.lines import Reason
from tests.logs.saved import check

AT = "2024-10-10 20:55:36"
LOCAL = "10/Oct/2024:13:55:36 -0700"
PEER = "198.51.100.7"
USUAL = {"time": AT, "client": PEER, "target": "/a", "status": 200}

NGINX = """log_format  main  '$remote_addr - $remote_user [$time_local] "$request" '  # it's stock
    '$status $body_bytes_sent "$http_user_agent" rt=$request_time '
    'up=$upstream_addr sid="$cookie_SID" "${http_x_partner}" $request_id';"""
PIPES = "$time_iso8601|$request|$status|$http_referer|$remote_addr|$http_user_agent"
TABS = r"$msec\t$http_user_agent\t$remote_addr:$remote_port\t$scheme://$host$request_uri\t$status"
JSON = """log_format j escape=json '{"t":"$time_iso8601","a":"$http_user_agent",'
    '"u":$upstream_response_time,"c":"$remote_addr","p":"$uri$is_args$args","s":$status}';"""
APACHE = r'LogFormat "%v:%p %h %l %u %t \"%m %U%q\" %>s %D \"%{X-Forwarded-For}i\" 100%%" mine'
PARTS = "%a [%{%d/%b/%Y %T}t.%{msec_frac}t %{%z}t] %{begin:%a}t %s %U %q"


def nginx(user="-", request="GET /a HTTP/1.1", agent="c", upstream="-"):
    return (
        f'{PEER} - {user} [{LOCAL}] "{request}" 200 5 "{agent}" rt=0.001 up={upstream} sid="s1" '
        '"open" 0af7'
    )


def pipes(referer="-", agent="a (b; c)"):
    return f"2024-10-10T20:55:36+00:00|GET /a HTTP/1.1|200|{referer}|{PEER}|{agent}"


def apache(user="-", peer=PEER):
    return f'shop.example:443 {peer} - {user} [{LOCAL}] "GET /a" 200 17 "::2, 192.0.2.5" 100%'


CASES = {
    "nginx": (
        {"log_format": NGINX},
        [
            (
                nginx(agent=r"\x22\xE4\xB8\xAD", upstream="10.0.0.1:80, 10.0.0.2:80 : unix:/s"),
                {
                    **USUAL,
                    "user_agent": '"中',
                    "cookie": "SID=s1",
                    "request_id": "0af7",
                    "headers": {"x-partner": "open"},
                },
            ),
            (nginx(user="a - b [01/Jan/2020:00:00:00 +0000] c"), USUAL),
            (nginx(user=" [" * 60_000, agent="\u2028\r"), USUAL),
            (nginx(request=r"\x16\x03"), {"client": PEER, "method": None}),
            (nginx()[:-20], {"outcome": Reason.UNRECOGNISED}),
            (nginx().replace("10/Oct", "32/Oct"), {"outcome": Reason.BAD_TIME}),
        ],
    ),
    "pipes": (
        {"log_format": PIPES},
        [
            (pipes(), {**USUAL, "user_agent": "a (b; c)"}),
            (pipes(referer="x|192.0.2.66"), {"outcome": Reason.SHIFTED}),
            (pipes(referer="|" * 100_000), {"outcome": Reason.SHIFTED}),
            (pipes()[:26] + "|200" * 30_000, {"outcome": Reason.SHIFTED}),
            (pipes()[:26] + "x|" * 60_000, {"outcome": Reason.UNRECOGNISED}),
        ],
    ),
    "tabs": (
        {"log_format": TABS},
        [
            (
                "1728593736.250\ta b\t2001:db8::1:4711\thttps://shop.example/a?b\t200",
                {"time": f"{AT}.25", "client": "2001:db8::1", "host": "shop.example"},
            )
        ],
    ),
    "json": (
        {"log_format": JSON},
        [
            (
                r'{"t":"2024-10-10T20:55:36+00:00","a":"\",\"c\":\"::2\\","u":,'
                f'"c":"{PEER}","p":"/a-","s":200}}',
                {**USUAL, "target": "/a-", "user_agent": '","c":"::2\\'},
            )
        ],
    ),
    "arguments": (
        {"log_format": '$remote_addr $msec "$uri$is_args$args"'},
        [
            (f'{PEER} 1728593736.000 "/a-"', {"target": "/a"}),
            (f'{PEER} 1728593736.000 "/a?b-"', {"target": "/a?b-"}),
        ],
    ),
    "apache": (
        {"log_format": APACHE},
        [
            (apache(), {**USUAL, "host": "shop.example", "method": "GET"}),
            (apache(user='""'), USUAL),
            (apache(user=r"a \" b"), USUAL),
            (apache(peer="10.0.0.2"), {"client": "192.0.2.5"}),
        ],
    ),
    "time-in-parts": (
        {"log_format": PARTS},
        [
            (
                f"{PEER} [10/Oct/2024 13:55:36.125 -0700] Thu 200 /a ?b",
                {"time": f"{AT}.125", "target": "/a?b"},
            ),
            (f"{PEER} [10/Oct/2024 13:55:36.000 -0700] Thu 200 /a ", USUAL),
        ],
    ),
    "iso-in-parts": (
        {"log_format": '%{%FT%T%z}t %h "%r" %>s'},
        [(f'2024-10-10T13:55:36-0700 {PEER} "GET /a HTTP/1.1" 200', USUAL)],
    ),
}


@pytest.fixture(scope="module")
def rows(read_cases):
    return read_cases(CASES, trusted_proxies=["10.0.0.0/8"], headers=("x-partner",))


@pytest.mark.parametrize("name", CASES)
def test_lines_are_read_as_the_format_says(rows, name):
    check(rows[name], CASES[name])


@pytest.mark.parametrize(
    "pasted",
    [
        """'"$remote_addr" ' '"$time_local"'""",
        """'"$remote_addr" "$time_local"';""",
        r"\"$remote_addr\" \"$time_local\"",
        r'log_format x "\"$remote_addr\" " "\"$time_local\"";',
        """  log_format x escape=default\r\n '"$remote_addr" '\r\n '"${TIME_LOCAL}"'; # ours\r\n""",
    ],
)
def test_a_format_is_the_same_however_it_is_pasted(pasted):
    assert from_log_format(pasted) == from_log_format('"$remote_addr" "$time_local"')


@pytest.mark.parametrize(
    "pasted",
    [
        r'"%h %t \"%r\"" common',
        'LogFormat "%h \\\n%t \\"%r\\""',
        r'CustomLog "/var/log/my site.log" "%h %t \"%r\"" env=!quiet',
    ],
)
def test_so_is_an_apache_format(pasted):
    assert from_log_format(pasted) == from_log_format('%h %t "%r"')


@pytest.mark.parametrize(
    ("pasted", "cause"),
    [
        ("", "single quotes"),
        ("combined", "use --format"),
        ("$remote_addr $request", "no time"),
        ("%h %{%F %T}t", "no time with an offset"),
        ('"$http_x_forwarded_for" $msec', "no client address"),
        ("$remote_addr$status $msec", r"\$remote_addr and \$status cannot be told apart"),
        ("$msec $http_referer $remote_addr $http_user_agent", "only ' ' stands between"),
        ("%h,%t,%r,%{User-Agent}i", "%{User-Agent}i often holds it"),
        ("$msec $http_host:$remote_addr", "an address may hold ':'"),
        ("log_format x escape=none '$remote_addr $msec';", "escape=none"),
        (r"$remote_addr\n$msec", "line break"),
    ],
)
def test_a_format_that_cannot_be_read_safely_is_refused(pasted, cause):
    with pytest.raises(UsageError, match=cause):
        from_log_format(pasted)


SERVER = {"$remote_addr": PEER, "$time_local": LOCAL, "$status": "200", "$request_time": "0.1"}
VISITOR = ["$remote_user", "$http_host", "$arg_a"]
SEPARATORS = [" ", " - ", "|", " | ", " [", "] ", '" "', "\t", ",", ";", " a="]
TYPED = st.lists(
    st.sampled_from([*(s for s in SEPARATORS if s not in '" "\t'), " ", "-", "::2", "404", LOCAL]),
    max_size=8,
).map("".join)


@settings(max_examples=1000)
@given(
    st.permutations([*SERVER, *VISITOR]),
    st.lists(st.sampled_from(SEPARATORS), min_size=7, max_size=7),
    st.fixed_dictionaries(dict.fromkeys(VISITOR, TYPED)),
)
def test_what_a_visitor_types_is_read_right_or_set_aside_as_shifted(order, separators, typed):
    values = [{**SERVER, **typed}[name] for name in order]

    def joined(parts):
        return "".join(map("".join, zip(separators, parts, strict=True))).join("<>")

    template = from_log_format(joined(order)).template
    match = re.match(template.pattern, joined(values))
    assert match
    assert template.is_shifted(match.groups()) or list(match.groups()) == values
