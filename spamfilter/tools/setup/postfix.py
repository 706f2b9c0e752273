"""Connects Postfix to the milter. `postconf` does the editing, on a copy of the files."""

import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from spamfilter.config import Config
from spamfilter.config.endpoints import Address
from spamfilter.errors import UserError
from spamfilter.tools.doctor.postconf import Service, read_postfix
from spamfilter.tools.doctor.probes import is_another_server
from spamfilter.tools.setup.files import Change, appended, change_to, example, read, write
from spamfilter.tools.setup.programs import POSTFIX, run
from spamfilter.tools.setup.server import (
    Connection,
    Survey,
    domains_among,
    free_address,
    relays_among,
)

# A parameter of our own, so that one line in main.cf decides for all listeners.
_PARAMETER = "spamfilter_milter"
_FILES = ("main.cf", "master.cf")
_CONTENT_FILTERS = ("content_filter", "smtpd_proxy_filter")
_DELIVERIES = ("mailbox_command", "mailbox_transport", "local_transport", "virtual_transport")
_SUBMISSION = ("submission", "submissions", "smtps", "587", "465")
_MILTER = re.compile(r"\$?\{[^}]*\}|[^\s,{}]+")
_INHERITED = re.compile(r"\$(?:smtpd_milters\b|[{(]smtpd_milters[})])")
_SPAM_FILTER = re.compile(r"rspamd|spamass|spamp?d|amavis|mimedefang|:(?:11332|10024)\b", re.I)
_TEXT_TABLE = re.compile(r"(?:(?:hash|btree|lmdb|cdb|texthash):)?(/.+)")


class Postfix:
    name = "Postfix"
    service = POSTFIX

    def __init__(self, folder: Path, config: Config) -> None:
        self._folder, self._config = folder, config
        self._services = read_postfix(folder)
        self._listeners = [each for each in self._services if each.program == "smtpd"]
        self._incoming = [each for each in self._listeners if self._is_incoming(each)]
        if not self._incoming:
            raise UserError(f"{folder / 'master.cf'} has no listener for incoming mail")
        proxy = config.proxy.listen if config.proxy.enabled else None
        self._uses_proxy = any(
            each.names(setting, proxy) and not _SPAM_FILTER.search(each.settings[setting])
            for each in self._incoming
            for setting in _CONTENT_FILTERS
        ) and not is_another_server(config.proxy.listen)

    def survey(self) -> Survey:
        first = self._incoming[0]
        screens = (each for each in self._services if each.program == "postscreen")
        addresses = [each.address for each in (*screens, *self._incoming) if each.address]
        mailbox = first.settings.get("home_mailbox", "")
        has_milter = any(each.has_milter(self._config.milter.listen) for each in self._incoming)
        kinds = ("virtual_mailbox_domains", "virtual_alias_domains", "relay_domains")
        deliveries = " ".join(first.settings.get(setting, "") for setting in _DELIVERIES)
        return Survey(
            entrance=min(addresses, key=lambda address: address.port != 25, default=None),
            is_connected=self._uses_proxy or has_milter,
            uses_proxy=self._uses_proxy,
            login_domains=domains_among(_entries(first, "mydestination")),
            other_domains=domains_among(word for kind in kinds for word in _entries(first, kind)),
            relays=relays_among(_entries(first, "mynetworks")),
            old_filters=[*dict.fromkeys(old for each in self._incoming for old in _old(each))],
            delivers_to_dovecot="lmtp" in deliveries or "dovecot" in deliveries,
            maildirs=[f"/home/{{user}}/{mailbox[:-1]}"] if mailbox.endswith("/") else [],
        )

    def connection(self, *, is_live: bool, go_live: bool, keep_old: bool) -> Connection:
        if self._uses_proxy:
            return Connection(notes=["Postfix uses the proxy already, and stays as it is."])
        removes_old = go_live and not keep_old
        for listener in self._incoming:
            proxy = listener.settings["smtpd_proxy_filter"]
            if proxy and not (removes_old and proxy in _old(listener)):
                raise UserError(
                    f"Postfix shows a milter no content while {listener.name} has "
                    f"smtpd_proxy_filter={proxy}; take that out, or make it a content_filter"
                )
        milter = self._config.milter
        taken = [each.address for each in self._services if each.address]
        listen = milter.listen or free_address(10027, taken)
        back = milter.copies_to or free_address(10026, [*taken, listen])
        plan = Connection()
        plan.settings |= {} if milter.listen else {"milter.listen": str(listen)}
        plan.settings |= {} if milter.copies_to else {"milter.copies_to": str(back)}
        entry = self._as_milter(listen)
        with tempfile.TemporaryDirectory() as name:
            draft = _Draft(self._folder, Path(name))
            if not any(each.has_milter(listen) for each in self._incoming):
                self._add_milter(draft)
                draft.set(_PARAMETER, _milter_entry(entry, is_live))
            elif go_live and _PARAMETER in self._incoming[0].settings:
                draft.set(_PARAMETER, _milter_entry(entry, is_live))
            if removes_old:
                plan.notes += self._remove_old(draft)
            if not any(map(back.is_same, taken)):
                draft.add_service(self._return_service(str(back)))
            plan.changes = draft.changes()
        for unknown in dict.fromkeys(each.settings["content_filter"] for each in self._incoming):
            if unknown and not _SPAM_FILTER.search(unknown):
                plan.notes.append(
                    f"content_filter={unknown} stays. If it is a spam filter, take it out "
                    "yourself when the trial ends."
                )
        return plan

    def _as_milter(self, address: Address) -> str:
        if not address.path:
            return f"inet:{address}"
        # A path from the queue's folder holds both in Postfix's chroot and without one.
        queue = self._incoming[0].settings["queue_directory"]
        is_inside = address.path.is_relative_to(queue)
        return f"unix:{address.path.relative_to(queue) if is_inside else address.path}"

    def _is_incoming(self, listener: Service) -> bool:
        daemon_name = listener.settings.get("milter_macro_daemon_name", "")
        is_submission = listener.name.rpartition(":")[2] in _SUBMISSION
        is_outgoing = is_submission or self._config.milter.only_records(daemon_name)
        return not is_outgoing and not _takes_mail_back(listener)

    def _add_milter(self, draft: "_Draft") -> None:
        # OpenDKIM's guides tie the two together. The sendmail command's mail is not to be scanned.
        if _INHERITED.search(local := draft.main("non_smtpd_milters")):
            draft.set("non_smtpd_milters", _INHERITED.sub(lambda _: draft.main(), local))
        # After the others, which then see each message as they did before.
        draft.set("smtpd_milters", ", ".join([*_milters(draft.main()), f"${_PARAMETER}"]))
        for listener in self._listeners:
            own = draft.override(listener, "smtpd_milters")
            if _takes_mail_back(listener):
                if own is None:  # or its mail would be scanned twice
                    draft.set_for(listener, _PARAMETER, "")
            elif own is not None and (own or not listener.is_on_loopback):
                milters = _milters(own) + ([] if _INHERITED.search(own) else [f"${_PARAMETER}"])
                draft.set_for(listener, "smtpd_milters", ",".join(milters))

    def _remove_old(self, draft: "_Draft") -> Iterator[str]:
        """Only from incoming mail, since it may be what signs the outgoing."""
        for listener in self._incoming:
            if not (old := _old(listener)):
                continue
            if any(milter in old for milter in _milters(listener.settings["smtpd_milters"])):
                own = draft.override(listener, "smtpd_milters")
                kept = [
                    milter
                    for written in _milters(draft.main() if own is None else own)
                    for milter in _spelt_out(written, listener)
                    if not _SPAM_FILTER.search(milter)
                ]
                draft.set_for(listener, "smtpd_milters", ",".join(kept))
            for setting in _CONTENT_FILTERS:
                if listener.settings[setting] not in old:
                    continue
                draft.set_for(listener, setting, "")
                # Aliases were expanded when the mail came back, which it no longer does.
                if "no_address_mappings" in (options := listener.words("receive_override_options")):
                    options.remove("no_address_mappings")
                    draft.set_for(listener, "receive_override_options", ",".join(options))
            yield (
                f"The old filter, {' and '.join(old)}, is taken off the listener {listener.name}, "
                "and no longer scans or signs its mail. It stays on any submission port and for "
                "the sendmail command, so leave it running until you have taken it out there."
            )

    def _return_service(self, address: str) -> str:
        lines = example("postfix/milter.cf").partition("\n\n")[2]
        # A chroot works only where the system keeps one up.
        chroot = run("postconf", "-c", self._folder, "-Fh", f"{_id(self._incoming[0])}/chroot")
        lines = re.sub(r"(?m)^(\S+ (?:inet|unix) n -) y", rf"\1 {chroot.strip()}", lines)
        return "\n" + lines.replace("127.0.0.1:10026", address)


class _Draft:
    def __init__(self, original: Path, folder: Path) -> None:
        self._original, self._folder = original, folder
        for name in _FILES:
            write(folder / name, read(original / name))

    def main(self, setting: str = "smtpd_milters") -> str:
        return self._postconf("-h", setting).strip()

    def override(self, listener: Service, setting: str) -> str | None:
        for line in self._postconf("-P").splitlines():
            name, _, value = line.partition("=")
            if name.strip() == f"{_id(listener)}/{setting}":
                return value.strip()
        return None

    def set(self, setting: str, value: str) -> None:
        self._postconf("-e", f"{setting} = {value}")

    def set_for(self, listener: Service, setting: str, value: str) -> None:
        # master.cf takes no spaces in a value.
        value = re.sub(r"[\s,]+", ",", re.sub(r"\s*([{=])\s*|\s*(\})", r"\1\2", value))
        self._postconf("-P", f"{_id(listener)}/{setting}={value}")

    def add_service(self, lines: str) -> None:
        write(self._folder / "master.cf", appended(read(self._folder / "master.cf"), lines))

    def changes(self) -> list[Change]:
        return [change_to(self._original / name, read(self._folder / name)) for name in _FILES]

    def _postconf(self, *words: str) -> str:
        for name in _FILES:
            os.utime(self._folder / name, (0, 0))  # it waits for a file that has just changed
        return run("postconf", "-c", self._folder, *words)


def _milter_entry(address: str, is_live: bool) -> str:
    """In a trial, mail flows while the filter is down. Later, `milter_default_action` holds."""
    return address if is_live else f"{{ {address}, default_action=accept }}"


def _id(listener: Service) -> str:
    return f"{listener.name}/{listener.kind}"


def _milters(value: str) -> list[str]:
    return _MILTER.findall(value)


def _spelt_out(milter: str, listener: Service) -> list[str]:
    """The milters behind a parameter, if an old filter is among them."""
    value = listener.settings.get(milter.strip("${}()"), "") if milter[0] == "$" else ""
    return _milters(value) if _SPAM_FILTER.search(value) else [milter]


def _old(listener: Service) -> list[str]:
    filters = (listener.settings[setting] for setting in _CONTENT_FILTERS)
    ways = (*_milters(listener.settings["smtpd_milters"]), *filters)
    return [way for way in ways if _SPAM_FILTER.search(way)]


def _takes_mail_back(listener: Service) -> bool:
    """From a content filter, or from us."""
    has_none = any(listener.overrides.get(setting) == "" for setting in _CONTENT_FILTERS)
    is_off = "no_milters" in listener.words("receive_override_options")
    # An incoming listener may have the setting emptied too, as by `--go-live`.
    is_trusting = "mynetworks" in listener.overrides or re.search(r":100\d\d$", listener.name)
    return listener.is_on_loopback and (is_off or (has_none and bool(is_trusting)))


def _entries(listener: Service, setting: str) -> Iterator[str]:
    """With those of a table in a text file. A database cannot be listed."""
    for word in listener.words(setting):
        if table := _TEXT_TABLE.fullmatch(word):
            yield from re.findall(r"(?m)^[^\s#]+", read(Path(table[1])) or "")
        else:
            yield word
