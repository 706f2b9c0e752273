"""Makes a plan's changes, one service at a time. If a step fails, all are taken back."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from email.utils import make_msgid
from pathlib import Path

from spamfilter.config import Config, load_config
from spamfilter.config.endpoints import Address
from spamfilter.errors import UserError
from spamfilter.store.database import Store
from spamfilter.store.search import Query, find_events
from spamfilter.tools.doctor import probes
from spamfilter.tools.doctor.finding import Finding, Level
from spamfilter.tools.setup import dovecot
from spamfilter.tools.setup.files import Change, read
from spamfilter.tools.setup.planning import Plan
from spamfilter.tools.setup.programs import DOVECOT, EXIM, FILTER, POSTFIX, Host, run
from spamfilter.tools.setup.record import Record

MAX_WAIT_SECONDS = 30  # for a service to answer, and for the test message to reach the history
_POLL_SECONDS = 0.1


class Applier:
    def __init__(self, file: Path, host: Host, record: Record, say: Callable[[str], None]) -> None:
        self._file, self._host, self._record, self._say = file, host, record, say
        self._is_stuck = False

    def connect(self, plan: Plan, recipient: str | None) -> None:
        for service in plan.changes:
            self._host.check_running(service)
        record, earlier = self._record, list(self._record.changes)
        # Noted first, so that `--undo` works even after a kill.
        record.changes += [(name, one) for name, all_ in plan.changes.items() for one in all_]
        record.save()
        try:
            with self._all_or_nothing() as rollback:
                self._apply(FILTER, plan.changes.get(FILTER, []), rollback)
                config = load_config(self._file)
                _wait_until_sound(lambda: probes.check_ways_in(config))
                for service, changes in plan.changes.items():
                    if service != FILTER:
                        self._apply(service, changes, rollback)
                if POSTFIX in plan.changes:
                    _wait_until_sound(lambda: probes.check_next_hops(config))
                if recipient and plan.entrance:
                    self._send_test_message(config, plan.entrance, recipient)
                elif recipient:
                    self._say("No test message is sent, since no listener has an IPv4 address.")
        except BaseException:
            if not self._is_stuck:
                record.changes = earlier
                record.save()
            raise

    def undo(self, plan: Plan) -> None:
        """It never goes back, since the filter may be what is broken."""
        record = self._record
        for service, changes in plan.changes.items():
            for change in changes:
                change.make()
            record.changes = [each for each in record.changes if each[0] != service]
            record.save()
            try:
                self._reload(service)
            except UserError as error:
                if service in (POSTFIX, EXIM):  # it may still hand mail to the filter
                    advice = "Its files are restored. Reload it, and run `setup --undo` again"
                    raise UserError(f"{error}. {advice}.") from error
                self._say(f"The files of {service} are restored, but it needs a reload: {error}")
            else:
                self._say(f"Reloaded {service}.")
        if self._host.uses_systemd:
            for timer, was_enabled in record.timers.items():
                run("systemctl", "enable" if was_enabled else "disable", "--now", timer)
        Record(record.file).save()

    @contextmanager
    def _all_or_nothing(self) -> Iterator[ExitStack]:
        try:
            with ExitStack() as rollback:
                yield rollback
                rollback.pop_all()
        except UserError as error:
            outcome = "Not all could be taken back" if self._is_stuck else "All files are as before"
            raise UserError(f"{str(error).rstrip('.')}. {outcome}.") from error

    def _apply(self, service: str, changes: list[Change], rollback: ExitStack) -> None:
        if not changes:
            return
        rollback.callback(self._take_back, service, changes)
        for change in changes:
            change.make()
        self._reload(service)
        self._say(f"Reloaded {service}.")

    def _take_back(self, service: str, changes: list[Change]) -> None:
        if self._is_stuck:
            return  # a mail server may still hand mail to the filter, which must go on listening
        try:
            for change in reversed(changes):
                if read(change.path) == change.after:
                    change.inverse.make()
        except UserError as error:
            self._is_stuck = True
            self._say(f"Could not restore a file: {error}")
            return
        try:
            self._reload(service)
        except UserError as error:
            self._say(f"The files of {service} are restored, but it needs a reload: {error}")

    def _reload(self, service: str) -> None:
        """A running server is not given settings that its own check refuses."""
        host = self._host
        if service == POSTFIX:
            run("postconf", "-c", host.postfix, "-M")
        elif service == DOVECOT:
            dovecot.check_and_compile(host.dovecot)
        elif service == EXIM and EXIM not in host.own_commands:
            run("update-exim4.conf", "--check")
        host.reload(service)

    def _send_test_message(self, config: Config, entrance: Address, recipient: str) -> None:
        message_id = make_msgid("setup", "spamfilter.invalid")
        _wait_until_sound(lambda: probes.check_greeting(entrance))
        sent = probes.send_test_message(entrance, recipient, message_id)
        if sent.level is Level.FAULT:
            raise UserError(f"the test message: {sent.text}; name another mailbox with --to")
        if not config.history.enabled:
            self._say(f"The mail server took a test message for {recipient}.")
            return
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while not _is_in_history(config, message_id):
            if time.monotonic() > deadline:
                raise UserError(f"the test message was taken on {entrance}, but was not scanned")
            time.sleep(_POLL_SECONDS)
        self._say(f"A test message for {recipient} has passed the mail server and the filter.")


def _is_in_history(config: Config, message_id: str) -> bool:
    with closing(Store(config.database, create=False)) as store, store.reading() as connection:
        return bool(find_events(connection, Query(message_id=message_id.strip("<>")), 1, 0))


def _wait_until_sound(check: Callable[[], Iterator[Finding]]) -> None:
    deadline = time.monotonic() + MAX_WAIT_SECONDS
    while faults := [finding for finding in check() if finding.level is Level.FAULT]:
        if time.monotonic() > deadline:
            raise UserError(faults[0].text)
        time.sleep(_POLL_SECONDS)
