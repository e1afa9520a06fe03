from crawlwall.model.lines import Reason
from tests.logs.saved import check


def alb(peer="198.51.100.7:4711", request="GET https://shop.example:443/a?b HTTP/1.1", agent="c"):
    return (
        f"https 2024-10-10T20:55:36.123456Z app/x/1 {peer} - -1 -1 -1 403 - 34 366 "
        f'"{request}" "{agent}" - - - "Root=1-2-3" "-" "-" 0'
    )


def test_lines_are_read_whatever_the_visitor_sends(read_cases):
    usual = {"client": "198.51.100.7", "status": 403, "bytes": 366, "request_id": None}
    case = (
        {},
        [
            (alb(), {**usual, "host": "shop.example", "target": "/a?b", "user_agent": "c"}),
            (alb().removeprefix("https "), {**usual, "time": "2024-10-10 20:55:36.123456"}),
            (alb("2001:db8::1:2:4711"), {"client": "2001:db8::1:2"}),
            (alb("[2001:db8::1]:4711"), {"client": "2001:db8::1"}),
            (alb(agent=r"a\x22 \"b\""), {**usual, "user_agent": 'a" "b"'}),
            (alb(agent='" 192.0.2.66:1 "'), usual),
            (alb(agent="ends in \\"), usual),
            (alb(request="- http://lb.example:80- -"), usual),
            (alb(request="GET http://[::1]:80/a b HTTP/1.1"), {"host": "::1", "target": "/a b"}),
            (alb()[:110], {"outcome": Reason.UNRECOGNISED}),
            (alb().replace("-10T", "-40T"), {"outcome": Reason.BAD_TIME}),
        ],
    )
    check(read_cases({"alb": case})["alb"], case)
