"""Alerts through Airflow's notifiers: once when a problem begins, and again if it lasts."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pkgutil import resolve_name
from typing import Any

from airflow.sdk import Context, Variable
from airflow.sdk._shared.secrets_masker import redact
from pydantic import TypeAdapter, ValidationError

from crawlwall.model.errors import UsageError
from crawlwall.settings import load_settings
from crawlwall.settings.airflow import Notifier
from crawlwall_dags.support.alert_book import Alert, AlertBook

NOTIFIERS = "crawlwall_notifiers"

_LONGEST_CAUSE = 1500
_LISTED = TypeAdapter(list[Notifier], config={"hide_input_in_errors": True})
_log = logging.getLogger(__name__)


def alert(context: Context, problems: Mapping[str, str], topic: str = "alarms") -> None:
    """Report what is wrong now: a text under a key that stays the same while the problem lasts.

    It never raises, since the work matters more than the alert.
    """
    for text in problems.values():
        _log.warning("%s", Alert.inert(text))
    dag_id = context["dag"].dag_id
    # In Airflow's database, since MySQL being down is one of the things to tell.
    name, now = f"{dag_id}_{topic}", datetime.now(UTC)
    try:
        saved = Variable.get(name, default="{}")
        book = AlertBook()
        with suppress(ValidationError):
            book = AlertBook.model_validate_json(saved)
        before = book.model_dump_json()
        book.note(problems, now)
        if (due := book.due(now)) and _sent(context, Alert.of(dag_id, due)):
            book.told(now)
        if book.model_dump_json() != before:
            Variable.set(name, book.model_dump_json(), "What was alerted. Delete it to hear again.")
    except Exception:
        _log.exception("The alert could not be sent.")


def alert_failure(context: Context) -> None:
    """The `on_failure_callback` of every task."""
    task_id = context["ti"].task_id
    cause = cause_of(context.get("exception") or "It was stopped, or its worker was lost.")
    alert(context, {task_id: f"The task {task_id} failed. {cause}"}, "failures")


def cause_of(failure: object) -> str:
    text = str(redact(str(failure)))
    # Spark's operator ends with the job's own last words.
    said = [line for line in text.splitlines() if line.startswith("Error: ")]
    return said[-1].removeprefix("Error: ") if said else text[-_LONGEST_CAUSE:]


def _sent(context: Context, message: Alert) -> bool:
    """True when a notifier took it. One that fails does not stop the others."""
    notifiers = _notifiers()
    if not notifiers:
        _log.info("Nobody is told: the Variable %s names no notifier.", NOTIFIERS)
    taken = False
    for notifier in notifiers:
        # The text is a value in the context, and so is never read as a template.
        values: Any = {**context, "alert": message}
        try:
            resolve_name(notifier.path)(**notifier.arguments)(values)
            taken = True
        except Exception:
            _log.exception("The notifier %s failed.", notifier.path)
    return taken


def _notifiers() -> Sequence[Notifier]:
    given = Variable.get(NOTIFIERS, default=None)
    try:
        return load_settings().notifiers if given is None else _LISTED.validate_json(given)
    except (UsageError, ValidationError) as error:
        _log.error("The notifiers cannot be read: %s", error)
        return ()
