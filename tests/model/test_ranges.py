import ipaddress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlwall.model.addresses import canonical_range


@given(st.ip_addresses() | st.ip_addresses(network="::/90"), st.integers(0, 128))
def test_a_range_is_spelt_as_the_standard_library_spells_it(address, prefix):
    network = ipaddress.ip_network((address, min(prefix, address.max_prefixlen)), strict=False)
    if network.version == 4 or not network.network_address.ipv4_mapped:
        assert canonical_range(str(network)) == str(network)
        assert canonical_range(network.exploded.upper()) == str(network)


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        (" 192.0.2.1 ", "192.0.2.1/32"),
        ("192.0.2.0/255.255.255.0", "192.0.2.0/24"),
        ("::ffff:192.0.2.0/120", "192.0.2.0/24"),
        ("::FFFF:c000:201", "192.0.2.1/32"),
        ("2001:DB8:0::1", "2001:db8::1/128"),
    ],
)
def test_other_spellings_become_the_usual_one(text, canonical):
    assert canonical_range(text) == canonical


@pytest.mark.parametrize(
    "text",
    ["", "192.0.2.1/24", "192.0.2.0/33", "192.0.2.0/", "192.0.02.1", "192.0.2", "fe80::1%0", "\0"],
)
def test_what_is_not_clearly_a_range_is_refused(text):
    with pytest.raises(ValueError, match=r"is not an address|is ambiguous"):
        canonical_range(text)
