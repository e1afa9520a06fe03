import pytest

from crawlwall.crawlers.published import check_change, read_ranges
from crawlwall.model.errors import CrawlwallError
from tests.crawlers.publisher import SNAPSHOTS, document

GOOGLE = SNAPSHOTS["googlebot"]


@pytest.mark.parametrize("ranges", SNAPSHOTS.values(), ids=SNAPSHOTS)
def test_each_snapshot_would_be_taken_in_any_order(ranges):
    assert read_ranges(document(ranges[::-1] * 2)) == ranges
    check_change(ranges, (*ranges[1:], "66.250.0.0/24"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (b"", "no list"),
        (b"<html>Sign in</html>", "no list"),
        (b"[" * 100_000, "no list"),
        (b'{"prefixes": [7]}', "no list"),
        (document(GOOGLE)[:-40], "no list"),
        (document([*GOOGLE, "66.250.0.1/24"]), "ambiguous"),
        (document([f"66.250.{n // 250}.{n % 250}/32" for n in range(2001)]), "at most 2000"),
        (document([]), "empty"),
        (b'{"prefixes": [{"range": "66.250.0.0/24"}]}', "empty"),
        (document([f"66.{n}.0.0/16" for n in range(3)]), "196,608 addresses"),
        (document([f"2a00:{n}::/32" for n in range(3)]), "addresses of IPv6"),
    ],
    ids=range(11),
)
def test_what_is_no_plausible_list_is_refused(given, cause):
    with pytest.raises(CrawlwallError, match=cause):
        read_ranges(given)


@pytest.mark.parametrize(
    "cidr",
    [
        *("0.0.0.0/0", "::/0", "66.0.0.0/15", "2001:4860::/31", "::ffff:0:0/96", "10.1.0.0/24"),
        *("127.0.0.1/32", "100.64.0.0/24", "169.254.1.0/24", "224.0.1.0/24", "fd00::/64", "::/64"),
    ],
)
def test_one_wide_or_private_range_refuses_the_list(cidr):
    with pytest.raises(CrawlwallError, match=r"too wide|not public"):
        read_ranges(document([*GOOGLE, cidr]))


@pytest.mark.parametrize(
    ("fetched", "cause"),
    [
        (GOOGLE[:5], "lacks most of the IPv4"),
        ([cidr for cidr in GOOGLE if ":" not in cidr], "lacks most of the IPv6"),
        (SNAPSHOTS["bingbot"], "lacks most"),
        ([*GOOGLE, "66.250.0.0/17"], "more than 4 times the IPv4"),
        ([*GOOGLE, "2a00:1450::/48"], "more than 4 times the IPv6"),
    ],
)
def test_a_list_far_from_the_last_is_refused(fetched, cause):
    with pytest.raises(CrawlwallError, match=cause):
        check_change(GOOGLE, fetched)


def test_a_first_range_of_ipv6_is_a_sudden_change():
    with pytest.raises(CrawlwallError, match="times the IPv6"):
        check_change(["66.250.0.0/24"], ["66.250.0.0/24", "2a00:1450::/32"])
