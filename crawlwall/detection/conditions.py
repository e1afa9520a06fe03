"""Which requests count. As SQL, since both Spark and Polars read that."""

from crawlwall.model.addresses import Shield
from crawlwall.model.policies import Action

_REFUSALS = ", ".join(f"'{action.value}'" for action in Action)
_NOT_REFUSED = f"not coalesce(action in ({_REFUSALS}), false)"

JUDGED = f"(shield is null and {_NOT_REFUSED})"
"""Our own refusals are no evidence, or they would prolong the decision that caused them."""

MEASURED = f"(shield is distinct from '{Shield.EXEMPT.value}' and {_NOT_REFUSED})"
"""Shielded clients have indicators, so that a report can show them. Exempt ones have none."""

_ASSET_TYPES = "^(?:image/|font/|text/css|[a-z]+/javascript)"
ASSET = f"(filtered or coalesce(response_type rlike '{_ASSET_TYPES}', false))"
"""What a page loads, rather than a page."""
