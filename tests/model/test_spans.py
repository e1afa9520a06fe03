from ipaddress import collapse_addresses, ip_network

from hypothesis import given
from hypothesis import strategies as st

from crawlwall.model.spans import Spans, cidrs, span_of


def networks(base, bits):
    def one(offset, size):
        return ip_network((base + offset, bits - size), strict=False)

    return st.lists(st.builds(one, st.integers(0, 255), st.integers(0, 6)), max_size=8)


@given(st.data(), st.sampled_from([(0, 32), (2**32 - 256, 32), (2**128 - 256, 128)]))
def test_cutting_leaves_exactly_the_other_addresses_in_the_fewest_ranges(data, space):
    some, cut = data.draw(networks(*space)), data.draw(networks(*space))
    addresses, gone = ({a for network in each for a in network} for each in (some, cut))
    spans, holes = (Spans(span_of(str(network)) for network in each) for each in (some, cut))

    left = list(cidrs(holes.cut_from(spans)))

    assert left == list(map(str, collapse_addresses(addresses - gone)))
    assert [holes.covers(span_of(str(n))) for n in some] == [set(n) <= gone for n in some]
