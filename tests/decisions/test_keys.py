import pytest

from crawlwall.decisions.keys import Target
from crawlwall.model.errors import UsageError


@pytest.mark.parametrize(
    ("scope", "key", "spellings"),
    [
        ("client", "198.51.100.7", " 198.51.100.7 |198.51.100.7:443|::FFFF:198.51.100.7"),
        ("client", "198.51.100.7", "[::ffff:c633:6407]:80|198.51.100.7/32"),
        ("client", "2001:db8::/64", "2001:DB8:0::1|[2001:db8::2]:443|2001:db8::1%eth0"),
        ("client", "2001:db8::/64", "2001:db8::/64|2001:db8::/112"),
        ("client", "2001:0:0:1::/64", "2001:0:0:1:2:3:4:5"),
        ("network", "198.51.100.0/24", "198.51.100.0/24|::ffff:198.51.100.0/120"),
        ("network", "2001:db8::/48", "2001:0DB8:0::/48"),
    ],
)
def test_every_spelling_gives_one_key(scope, key, spellings):
    for text in spellings.split("|"):
        assert (Target.parse(text).scope, Target.parse(text).key) == (scope, key)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("crawl.example.com", "a host name cannot be blocked"),
        ("198.51.100.7/24", "ambiguous"),
        ("198.51.100", "not an address"),
        ("010.1.1.1", "not an address"),
        ("", "not an address"),
    ],
)
def test_what_is_no_address_is_refused_with_the_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        Target.parse(text)
