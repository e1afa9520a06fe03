"""Publishing hand edits when `NeedUpDateFilterRule` asks for it."""

from contextlib import suppress

from crawlwall.model.errors import CrawlwallError
from crawlwall.rules.notices import FLAG_KEY, Notices
from crawlwall.rules.store.database import PATIENCE
from crawlwall.rules.store.store import RuleStore
from crawlwall.rules.store.versions import Version
from crawlwall.rules.validation import InvalidRulesError


def answer_flag(store: RuleStore, notices: Notices, wait: int = PATIENCE) -> None:
    """Publish the tables if the flag is up. A refusal is left in `store.failure()`.

    After an outage the flag still counts as up. After a refusal it does not, since trying the same
    rules again cannot help.
    """
    with store.editing(wait) as editor:
        # Only the holder of the store takes the flag, or two jobs could keep taking it in turn.
        if not notices.read()[1]:
            return
        mark = notices.take_flag()
        with suppress(InvalidRulesError):
            notices.announce(editor.publish(FLAG_KEY).version.number)
        notices.lower_flag(mark)


def refresh(store: RuleStore, notices: Notices, requested_by: str | None = None) -> Version:
    """Answer the flag and repair the announcement. Raises while refused edits stand.

    `requested_by` publishes the tables without the flag, under that name.
    """
    if requested_by:
        with store.editing() as editor:
            editor.publish(requested_by)
    if notices.read()[1]:
        answer_flag(store, notices)
    version = store.version()
    notices.announce(version.number)
    if failure := store.failure():
        raise CrawlwallError(f"{version.stamp} stays in force: {failure}")
    return version
