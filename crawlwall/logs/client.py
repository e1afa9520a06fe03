"""Who is the client, and whether it may be decided on."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain

import polars as pl

from crawlwall.logs import addresses, known_ranges
from crawlwall.logs.columns import TEXT, amended, by_value, joined, only, where
from crawlwall.model.addresses import Shield
from crawlwall.model.crawlers import RangeList
from crawlwall.model.spans import Spans, span_of

CLIENT_COLUMNS = ("client", "client_key", "shield")

_CLIENT = pl.Struct(dict.fromkeys(CLIENT_COLUMNS, TEXT))
_BETWEEN_HOPS = re.compile("[, ]+")
_MAX_HOPS = 32


def clients(
    peer: pl.Series, forwarded: pl.Series | None = None, trusted_proxies: Sequence[str] = ()
) -> pl.DataFrame:
    """The `CLIENT_COLUMNS`. All are null where the peer cannot be read."""
    known = _known(tuple(trusted_proxies))
    if trusted_proxies:
        hops = joined(*(each for each in (forwarded, peer) if each is not None), separator=",")
        visitor = by_value(only(where(peer, known.is_proxy), hops), known.rightmost_untrusted)
        peer = visitor.fill_null(peer)
    return by_value(peer, known.identify, _CLIENT).struct.unnest()


def refreshed_shield(requests: pl.DataFrame, refreshed: Sequence[RangeList]) -> pl.Series:
    """The `shield` of `clients`, with newer lists in place of the snapshots."""
    shield, engine = requests["shield"], Shield.SEARCH_ENGINE.value
    if not refreshed:
        return shield
    engines, unsettled = _engines(tuple(refreshed)), shield.fill_null(engine) == engine
    return amended(
        requests["client"].zip_with(unsettled, shield),
        unsettled,
        lambda address: engine if engines.holds(address) else None,
    )


@lru_cache(maxsize=4)
def _engines(refreshed: tuple[RangeList, ...]) -> Spans:
    return Spans.of(chain(*known_ranges.search_engine_ranges(refreshed).values()))


class _Known:
    def __init__(self, trusted_proxies: tuple[str, ...]) -> None:
        self._proxies = Spans.of(trusted_proxies)
        self._shields = {
            Shield.PRIVATE: Spans.of(known_ranges.PRIVATE),
            Shield.CDN: Spans.of(chain(*known_ranges.cdn_ranges().values())),
            Shield.PROXY: self._proxies,
            Shield.SEARCH_ENGINE: _engines(()),
        }
        self._anywhere = Spans(chain(*self._shields.values()))

    def identify(self, peer: str) -> tuple[str | None, str | None, str | None]:
        """Of a chain, the last is the one that the server saw."""
        last = peer.rpartition(",")[2]
        if not (address := addresses.canonical(last)):
            name = addresses.host_name(last)
            return name, name, name and Shield.NAME.value
        span, shield = span_of(address), None
        if self._anywhere.covers(span):
            shield = next(kind.value for kind, spans in self._shields.items() if spans.covers(span))
        return address, addresses.client_key(address), shield

    def is_proxy(self, peer: str) -> bool:
        last = peer.rpartition(",")[2]
        address = addresses.canonical(last)
        return self._proxies.holds(address) if address else addresses.host_name(last) == "unix:"

    def rightmost_untrusted(self, hops: str) -> str | None:
        """Each proxy appends whom it saw, so all that is left of an untrusted hop is hearsay."""
        nearest = map(addresses.canonical, reversed(_BETWEEN_HOPS.split(hops)[-_MAX_HOPS:]))
        return next((hop for hop in nearest if hop and not self._proxies.holds(hop)), None)


_known = lru_cache(maxsize=4)(_Known)
