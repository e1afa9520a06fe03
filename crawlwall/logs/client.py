"""Who is the client, and whether it may be decided on."""

from collections.abc import Sequence
from itertools import chain

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from crawlwall.logs import addresses, known_ranges
from crawlwall.logs.columns import after_last
from crawlwall.logs.in_ranges import in_ranges, near_ranges
from crawlwall.model.addresses import Shield
from crawlwall.model.crawlers import RangeList

_MAX_ADDRESS_CHARS = 300
_MAX_HOPS = 32


def with_client(requests: DataFrame, trusted_proxies: Sequence[str]) -> DataFrame:
    """From `peer` and `forwarded`, add `client`, `client_key`, `address` and `shield`.

    `address` is the client in its full form, or null for a host name.
    """
    address, name = F.col("address"), F.col("_name")
    frame = _with_peer_address(requests)
    if trusted_proxies:
        behind_proxy = in_ranges(address, trusted_proxies) | (name == "unix:")
        forwarded = F.when(behind_proxy, _rightmost_untrusted(trusted_proxies))
        frame = frame.withColumn("address", F.coalesce(forwarded, address))
    host_name = F.when(address.isNull(), addresses.host_name(name))
    return frame.withColumns(
        {
            "client": F.coalesce(addresses.short(address), host_name),
            "client_key": F.coalesce(addresses.client_key(address), host_name),
            "shield": _shield(address, trusted_proxies),
        }
    )


def refreshed_shield(refreshed: Sequence[RangeList]) -> Column:
    """The `shield` of a row of `with_client`, with newer lists in place of the snapshots."""
    shield, address, engine = F.col("shield"), F.col("address"), Shield.SEARCH_ENGINE.value
    if not refreshed:
        return shield
    cidrs = tuple(chain(*known_ranges.search_engine_ranges(refreshed).values()))
    settled = address.isNull() | (shield != engine)
    listed = near_ranges(address, cidrs) & in_ranges(address, cidrs)
    return F.when(settled, shield).when(listed, engine)


def _with_peer_address(requests: DataFrame) -> DataFrame:
    peer, ready, name, address = (F.col(c) for c in ("peer", "_ready", "_name", "address"))
    last = after_last(peer, ",")
    frame = requests.withColumn("_ready", addresses.is_full(peer)).withColumn(
        "_name",
        F.when(~ready & (F.octet_length(last) <= _MAX_ADDRESS_CHARS), addresses.undecorated(last)),
    )
    frame = frame.withColumn("address", name)
    for step in addresses.TO_FULL:
        frame = frame.withColumn("address", F.when(address.isNotNull(), step(address)))
    return frame.withColumn("address", F.when(ready, peer).otherwise(address))


def _rightmost_untrusted(trusted_proxies: Sequence[str]) -> Column:
    """Each proxy appends whom it saw, so all that is left of an untrusted hop is hearsay."""
    forwarded, peer = F.col("forwarded"), F.col("peer")
    hops = F.slice(F.reverse(F.split(F.concat_ws(",", forwarded, peer), "[, ]++")), 1, _MAX_HOPS)
    hops = F.filter(hops, lambda hop: F.octet_length(hop) <= _MAX_ADDRESS_CHARS)
    for step in (addresses.undecorated, *addresses.TO_FULL):
        hops = F.transform(hops, step)
    untrusted = F.get(F.filter(hops, lambda hop: ~in_ranges(hop, trusted_proxies)), 0)
    lone_visitor = (
        ~peer.contains(",") & addresses.is_full(forwarded) & ~in_ranges(forwarded, trusted_proxies)
    )
    return F.when(lone_visitor, forwarded).otherwise(untrusted)


def _shield(address: Column, trusted_proxies: Sequence[str]) -> Column:
    ranges = {
        Shield.PRIVATE: known_ranges.PRIVATE,
        Shield.CDN: tuple(chain(*known_ranges.cdn_ranges().values())),
        Shield.PROXY: tuple(trusted_proxies),
        Shield.SEARCH_ENGINE: tuple(chain(*known_ranges.search_engine_ranges().values())),
    }
    shield = F.when(address.isNull(), Shield.NAME.value)
    shield = shield.when(~near_ranges(address, chain(*ranges.values())), None)
    for kind, cidrs in ranges.items():
        shield = shield.when(in_ranges(address, cidrs), kind.value)
    return shield
