"""`crawlwall rules`: export, validate, import, publish, history and rollback."""

import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crawlwall.model.errors import CrawlwallError, UsageError
from crawlwall.model.text import counted
from crawlwall_cli.backtest import backtest
from crawlwall_cli.ledger_options import Author, has_terminal, opened, warn_unless_synced, who
from crawlwall_cli.terminal import say, warn

if TYPE_CHECKING:
    from crawlwall.rules.store.editor import Editor, Outcome

app = typer.Typer(no_args_is_help=True, help="Check, change and undo rules.")

File = Annotated[Path, typer.Argument(metavar="FILE", help="A rule set in YAML.")]
Note = Annotated[str, typer.Option(help="Why, for the history.", show_default=False)]
DiscardEdits = Annotated[
    bool, typer.Option("--discard-edits", help="Overwrite unpublished edits in the tables.")
]


@app.command()
def export(
    preset: Annotated[str | None, typer.Option(help="A preset, such as web or airline.")] = None,
    version: Annotated[str | None, typer.Option(help="A stored version, such as 12.")] = None,
) -> None:
    """Print rules as YAML: by default the current ones, from the store."""
    from crawlwall.rules.files import Draft, preset_path
    from crawlwall.settings import load_settings

    if preset is not None and version is not None:
        raise UsageError("give --preset or --version, not both")
    if preset is not None:
        content = preset_path(preset).read_bytes()
    else:
        from crawlwall.rules.store.store import open_store

        with open_store(load_settings()) as store:
            found = store.version(_number(version))
            content = Draft(store.rules(found), found.number).to_yaml().encode()
    sys.stdout.buffer.write(content)


@app.command()
def validate(file: File) -> None:
    """Check a rule file, and list everything that is wrong with it. Needs no service."""
    from crawlwall.rules.files import load_file
    from crawlwall.rules.sources import stamped

    rules, stamp = stamped(load_file(file))
    sizes = [
        f"{section}: {len(entries):,}"
        for section, entries in rules
        if isinstance(entries, tuple) and entries and not isinstance(entries[0], str)
    ]
    say(f"Valid: {stamp} ({', '.join(sizes) or 'no rules'})")


@app.command("import")
def import_file(
    file: File,
    note: Note = "",
    author: Author = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace versions that the file is not based on.")
    ] = False,
    discard_edits: DiscardEdits = False,
) -> None:
    """Publish a rule file as a new version."""
    from crawlwall.rules.files import read_draft

    draft = read_draft(file)
    outcome = _edit(
        lambda editor: editor.take(
            draft, who(author), note, force=force, discard_edits=discard_edits
        )
    )
    if draft.based_on not in (None, outcome.version.number):
        say(f"To go on editing this file, set `based_on: {outcome.version.stamp}` in it.")


@app.command()
def publish(note: Note = "", author: Author = None) -> None:
    """Publish what was edited by hand in the MySQL tables."""
    _edit(lambda editor: editor.publish(who(author), note))


@app.command()
def rollback(
    version: Annotated[
        str | None, typer.Argument(help="By default the one before the last edit.")
    ] = None,
    note: Note = "",
    author: Author = None,
    discard_edits: DiscardEdits = False,
    lift: Annotated[
        bool | None,
        typer.Option("--lift/--keep", help="The undone versions' decisions. By default ask."),
    ] = None,
) -> None:
    """Publish an earlier version's rules as a new version, and restore the tables."""
    number = _number(version)
    outcome = _edit(
        lambda editor: editor.roll_back(number, who(author), note, discard_edits=discard_edits)
    )
    if outcome.undone and lift is not False:
        _offer_to_lift(outcome, who(author), lift)


@app.command()
def history(
    version: Annotated[str | None, typer.Argument(help="Show what this version changed.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=10**9, help="How many to list.")] = 20,
) -> None:
    """List the versions, newest first, then unpublished edits and errors."""
    from crawlwall.rules.changes import listed
    from crawlwall.rules.notices import Notices
    from crawlwall.rules.store.store import open_store
    from crawlwall.settings import load_settings

    settings = load_settings()
    with open_store(settings) as store:
        if version is not None:
            found = store.version(_number(version))
            _say_all([str(found), *(f"  {line}" for line in store.changes(found))])
            return
        versions = store.history(limit)
        _say_all([str(each) for each in versions])
        if edits := store.unpublished():
            _say_all(["", "Edited in the tables, and not published:", *listed(edits)])
        if failure := store.failure():
            _say_all(["", *f"{versions[0].stamp} stays in force: {failure}".split("\n")], "red")
    try:
        with closing(Notices.at(settings.redis_address())) as notices:
            if notices.read()[1]:
                say()
                say(
                    "NeedUpDateFilterRule is set, so a running job or the next run of "
                    "crawlwall_rule_refresh will publish the tables."
                )
    except CrawlwallError as error:
        warn(f"Jobs cannot see NeedUpDateFilterRule. {error}")


app.command()(backtest)


def _edit(change: Callable[[Editor], Outcome]) -> Outcome:
    from crawlwall.rules.changes import listed
    from crawlwall.rules.notices import Notices
    from crawlwall.rules.store.store import open_store
    from crawlwall.settings import load_settings

    settings = load_settings()
    with open_store(settings) as store, store.editing() as editor:
        outcome = change(editor)
        stamp = outcome.version.stamp
        if outcome.changes:
            say(f"Published {stamp}, with {counted(len(outcome.changes), 'change')}:")
            _say_all(listed(outcome.changes))
            if outcome.new_policies:
                say(f"Observing until `crawlwall mode enforce`: {', '.join(outcome.new_policies)}")
        else:
            say(f"Nothing changed: {stamp} stays in force.")
        try:
            with closing(Notices.at(settings.redis_address())) as notices:
                notices.announce(outcome.version.number)
        except CrawlwallError as error:
            warn(f"Not announced, so jobs will find {stamp} in MySQL a moment later. {error}")
    return outcome


def _offer_to_lift(outcome: Outcome, author: str, lift: bool | None) -> None:
    from crawlwall.decisions import manual
    from crawlwall.decisions.rows import Selection
    from crawlwall_cli.decisions import say_selected

    selection = Selection(rule_sets=outcome.undone)
    with opened() as ledger:
        if not say_selected(ledger, selection):
            return
        if lift or (has_terminal() and typer.confirm("Lift them?", default=True)):
            count = manual.lift(ledger, selection, author, outcome.version.note)
            say(f"Lifted {counted(count, 'decision')}.")
            warn_unless_synced(ledger)
        else:
            versions = " ".join(f"--rule-set {stamp}" for stamp in outcome.undone)
            say(f"They stay. To lift them: crawlwall unblock {versions}")


def _number(version: str | None) -> int | None:
    from crawlwall.rules.files import version_number

    if version is None:
        return None
    if (number := version_number(version)) is None:
        raise UsageError(f"{version!r} is not a version; write it like 12 or v12")
    return number


def _say_all(lines: list[str], style: str | None = None) -> None:
    for line in lines:
        say(line, style)
