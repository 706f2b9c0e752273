"""`setup`."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamfilter.cli.common import ANY_PATH, config_file, counted, say, settings, warn
from spamfilter.cli.report import report
from spamfilter.cli.sync import sync
from spamfilter.cli.update import update
from spamfilter.errors import UserError

if TYPE_CHECKING:
    from spamfilter.tools.setup.planning import Plan
    from spamfilter.tools.setup.programs import Host
    from spamfilter.tools.setup.record import Record

_Decorator = Callable[[Callable[..., None]], Callable[..., None]]

_STEPS = ("dovecot", "clamd", "test", "update", "import")
_UNCHANGED = "Nothing changed."


def _repeatable(flag: str, name: str, metavar: str, text: str) -> _Decorator:
    return click.option(flag, name, multiple=True, metavar=metavar, help=f"{text} Repeatable.")


def _folder(flag: str, text: str) -> _Decorator:
    return click.option(flag, type=ANY_PATH, metavar="FOLDER", help=text)


@click.command()
@click.option("--yes", is_flag=True, help="Ask nothing.")
@click.option("--go-live", is_flag=True, help="Show how the trial went, and end it.")
@click.option("--undo", is_flag=True, help="Restore each file.")
@click.option("--dry-run", is_flag=True, help="Only show the changes.")
@click.option("--keep-old-filter", "keep_old", is_flag=True, help="With --go-live: leave it in.")
@click.option("--force", is_flag=True, help="With --undo: also restore lines edited since.")
@_repeatable("--domain", "domains", "DOMAIN", "A domain of yours.")
@_repeatable("--relay", "relays", "NETWORK", "A host that relays mail to this one.")
@_repeatable("--maildir", "maildirs", "PATTERN", "Mailboxes, such as /home/{user}/Maildir.")
@_repeatable("--resolver", "resolvers", "HOST[:PORT]", "A resolver, in place of the system's.")
@_repeatable("--dns-list", "dns_lists", "NAME", "Accept this DNS list's terms, and use it.")
@click.option("--update-from", metavar="FILE|URL", help="The list of popular domains to load.")
@click.option(
    "--to",
    default="postmaster",
    metavar="ADDRESS",
    help="Send the test message here, not to postmaster.",
)
@_repeatable("--skip", "skip", "STEP", f"Leave out one of: {', '.join(_STEPS)}.")
@_folder("--etc", "Where the folders postfix, exim4, dovecot and clamav are, if not in /etc.")
@_folder("--postfix", "Postfix's folder, if it is elsewhere.")
@_folder("--exim", "Exim's folder, if it is elsewhere.")
@_folder("--dovecot", "Dovecot's folder, if it is elsewhere.")
@_repeatable(
    "--reload",
    "reloads",
    "SERVICE=COMMAND",
    "How to reload spamfilter, postfix, exim4 or dovecot.",
)
def setup(
    yes: bool,
    go_live: bool,
    undo: bool,
    dry_run: bool,
    keep_old: bool,
    force: bool,
    update_from: str | None,
    to: str,
    skip: Sequence[str],
    etc: Path | None,
    postfix: Path | None,
    exim: Path | None,
    dovecot: Path | None,
    reloads: Sequence[str],
    **lists: Any,
) -> None:
    """Connect the filter to Postfix or Exim, and to Dovecot.

    Run it as root. It shows the changes, and asks before it makes them. The filter starts in a
    trial, which --go-live ends. If a step fails, all files are put back. The last line is
    "Nothing changed." if there was nothing to do.
    """
    from spamfilter.config import SYSTEM_FILE
    from spamfilter.tools.setup.applying import Applier
    from spamfilter.tools.setup.planning import Planner, Wishes, plan_undo
    from spamfilter.tools.setup.programs import Host
    from spamfilter.tools.setup.record import Record

    if undo and go_live:
        raise click.UsageError("give either --go-live or --undo")
    if (force and not undo) or (keep_old and not go_live):
        raise click.UsageError("--force goes with --undo, and --keep-old-filter with --go-live")
    if unknown := [step for step in skip if step not in _STEPS]:
        raise UserError(f"--skip: {unknown[0]} is not one of {', '.join(_STEPS)}")
    if not to.isprintable() or len(to.split()) != 1:
        raise UserError(f"--to: {to!r} is not one address")
    file, etc = (config_file() or SYSTEM_FILE).absolute(), etc or Path("/etc")
    folders = (postfix or etc / "postfix", exim or etc / "exim4", dovecot or etc / "dovecot")
    postfix, exim, dovecot = (folder.absolute() for folder in folders)
    host = Host(postfix, exim, dovecot, etc / "clamav", _own_commands(reloads))
    record = Record.beside(file)
    applier = Applier(file, host, record, say)

    def wants_list(name: str, terms: str) -> bool:
        say(f"DNS list {name}: answers. Its terms: {terms}.")
        if yes or dry_run:
            say(f"  To use it, give --dns-list {name}.")
            return False
        return click.confirm("  Use it? It learns who writes to you")

    if undo:
        plan = plan_undo(record, force=force)
    else:
        wishes = Wishes(go_live, keep_old, "clamd" not in skip, "dovecot" not in skip, **lists)
        plan = Planner(file, host, wishes, say).plan(record, wants_list)
        if go_live and plan.changes:
            _show_trial(record)
    _show(plan)
    files = counted(len(plan.all_changes), "file")
    if dry_run:
        say(f"Would change {files}." if plan.changes else _UNCHANGED)
        return
    if plan.changes and not yes:
        click.confirm("Make these changes?", abort=True)
    done = [files] if plan.changes else []
    if undo:
        applier.undo(plan)
    else:
        if plan.changes:
            applier.connect(plan, None if "test" in skip else to)
        done += _finish(host, record, skip, update_from, has_changes=bool(plan.changes))
        say(
            "The filter is live."
            if plan.is_live
            else "The filter is in a trial. To end it, run `spamfilter setup --go-live`."
        )
    say(f"Changed: {', '.join(done)}." if done else _UNCHANGED)


def _own_commands(given: Sequence[str]) -> dict[str, list[str]]:
    from spamfilter.tools.setup.programs import SERVICES

    commands = {}
    for service, _, command in (text.partition("=") for text in given):
        if service not in SERVICES or not command.strip():
            raise UserError(f"--reload: expected one of {', '.join(SERVICES)}, = and a command")
        try:
            commands[service] = shlex.split(command)
        except ValueError as error:
            raise UserError(f"--reload: {error}") from error
    return commands


def _show_trial(record: Record) -> None:
    if not record.changes:
        say("`setup` has begun no trial.")
        return
    say("The trial. Stopped is what the filter would have stopped.")
    _try(
        "reading the trial's figures",
        report,
        since=f"{datetime.fromtimestamp(record.began):%Y-%m-%d}",
    )
    say("To list that mail, run `spamfilter history --action tag,quarantine,reject`.")


def _show(plan: Plan) -> None:
    for change in plan.all_changes:
        say()
        for line in change.diff():
            say(line.expandtabs())
    say()
    for note in plan.notes:
        say(note)


def _finish(
    host: Host, record: Record, skip: Sequence[str], source: str | None, *, has_changes: bool
) -> list[str]:
    """Says what it has changed. A step that fails is tried again by the next run."""
    from spamfilter.tools.setup.finishing import has_domains, set_timers

    config, done = settings(), []
    updates = "update" not in skip
    needs_list = updates and ((source and has_changes) or not has_domains(config))
    if needs_list and _try("loading the list of domains", update, source=source):
        done.append("the list of domains")
    has_mailboxes = config.sync.maildirs or config.sync.imap
    needs_import = has_mailboxes and "import" not in skip and not record.has_imported
    if needs_import and _try("the import of the mailboxes", sync, is_import=True):
        record.has_imported = True
        record.save()
        done.append("the lessons")
    if has_changes and host.uses_systemd:
        try:
            set_timers(config, record, updates=updates, has_own_list=source is not None)
        except UserError as error:
            warn(f"Warning: the timers are not set: {error}")
    return done


def _try(step: str, command: click.Command, **options: object) -> bool:
    try:
        click.get_current_context().invoke(command, **options)
    except UserError as error:
        warn(f"Warning: {step} failed: {error}")
        return False
    except SystemExit as end:
        if end.code:
            warn(f"Warning: {step} failed in part.")
        return not end.code
    return True
