"""Decisions with exact times, which no command can make."""

from crawlwall.decisions import rows
from crawlwall.model.decisions import Decision


def decide(connection, periods, site="shop", scope="client", state="observed"):
    """For each key, with its start and end."""
    usual = {"site": site, "scope": scope, "state": state, "action": "challenge", "origin": "live"}
    made = [
        Decision(
            reference=rows.new_reference(),
            key=key,
            decided_at=start,
            until=end,
            reason="-",
            **usual,
        )
        for key, start, end in periods
    ]
    rows.insert(connection, made)
    connection.commit()
