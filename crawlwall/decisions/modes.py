"""Which policies enforce on which sites. Whatever nobody has switched observes."""

from sqlalchemy import Connection, select

from crawlwall.model.decisions import EVERY_SITE, Mode
from crawlwall.rules.store.tables import modes


class Modes:
    def __init__(self, connection: Connection) -> None:
        rows = connection.execute(select(modes))
        self._set = {(site, policy): Mode(mode) for site, policy, mode in rows}

    @property
    def sites(self) -> set[str]:
        return {site for site, _ in self._set}

    def of(self, site: str, policy: str) -> Mode:
        return self._set.get((site, policy)) or self._set.get((EVERY_SITE, policy), Mode.OBSERVE)
