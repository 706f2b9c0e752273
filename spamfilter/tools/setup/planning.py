"""Looks at the host, and works out the changes. It makes none."""

import glob
import pwd
import re
import tempfile
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from spamfilter.config import Config, load_config
from spamfilter.config.endpoints import Address
from spamfilter.errors import UserError, cause_of
from spamfilter.tools.setup import services
from spamfilter.tools.setup.dovecot import Dovecot
from spamfilter.tools.setup.exim import Exim
from spamfilter.tools.setup.files import Change, Conflict, example, read, without
from spamfilter.tools.setup.postfix import Postfix
from spamfilter.tools.setup.programs import DOVECOT, FILTER, SERVICES, Host, find_program
from spamfilter.tools.setup.record import Record
from spamfilter.tools.setup.server import MailServer, Survey, is_domain
from spamfilter.tools.setup.yaml_edit import with_setting
from spamfilter.util.addresses import Network, typed_domain

EDITED_SUFFIX = ".before-undo"


@dataclass(frozen=True)
class Wishes:
    go_live: bool = False
    keep_old: bool = False
    use_clamd: bool = True
    use_dovecot: bool = True
    domains: Sequence[str] = ()
    relays: Sequence[str] = ()
    maildirs: Sequence[str] = ()
    resolvers: Sequence[str] = ()
    dns_lists: Sequence[str] = ()


@dataclass
class Plan:
    changes: dict[str, list[Change]] = field(default_factory=dict)  # by service, in order
    notes: list[str] = field(default_factory=list)
    entrance: Address | None = None
    is_live: bool = False

    def add(self, service: str, changes: Iterable[Change]) -> None:
        if real := [change for change in changes if change.before != change.after]:
            self.changes[service] = real

    @property
    def all_changes(self) -> list[Change]:
        return [change for changes in self.changes.values() for change in changes]


class Planner:
    def __init__(self, file: Path, host: Host, wishes: Wishes, say: Callable[[str], None]) -> None:
        self._file, self._host, self._wishes, self._say = file, host, wishes, say
        self._before = read(file)
        self._text = example("config.yaml") if self._before is None else self._before
        self._config = self._parsed() if self._before is None else load_config(file)

    def plan(self, record: Record, wants_list: Callable[[str, str], bool]) -> Plan:
        """`wants_list` is asked about each DNS list that answers, with its name and its terms."""
        wishes, config = self._wishes, self._config
        server = _find_server(self._host, config)
        survey = server.survey()
        dovecot = Dovecot.found_in(self._host.dovecot) if wishes.use_dovecot else None
        self._say(f"Mail server: {server.name}")
        self._say(f"Dovecot: {dovecot.version if dovecot else 'none'}")
        self._say(f"Present filter: {', '.join(survey.old_filters) or 'none'}")
        is_live = wishes.go_live or (survey.is_connected and not config.observe)
        plan = Plan(entrance=survey.entrance, is_live=is_live)
        connection = server.connection(
            is_live=is_live, go_live=wishes.go_live, keep_old=wishes.keep_old
        )
        plan.notes += connection.notes
        if survey.old_filters and (wishes.keep_old or not wishes.go_live):
            plan.notes.append("The present filter goes on working.")
        elif wishes.go_live and not survey.old_filters:
            plan.notes.append("No old filter is known on incoming mail, so none is taken out.")
        for name, value in connection.settings.items():
            self._set(name, value)
        if config.proxy.enabled and not survey.uses_proxy and not survey.is_connected:
            self._set("proxy.enabled", False)
        if config.observe == is_live:
            self._set("observe", not is_live)
        # Only once, so that what the administrator takes out stays out.
        is_first = not record.changes
        self._add_wishes()
        if is_first:
            self._add_findings(survey, dovecot)
        self._add_dns_lists(wants_list if is_first else None)
        plan.add(FILTER, [Change(self._file, self._before, self._text)])
        plan.add(server.service, connection.changes)
        if dovecot:
            filing = dovecot.connection(self._config, is_live=is_live)
            plan.add(DOVECOT, filing.changes)
            plan.notes += filing.notes
        if wishes.use_dovecot and not (dovecot and survey.delivers_to_dovecot):
            plan.notes.append(
                f"{server.name} does not seem to deliver through Dovecot, so spam is tagged but "
                "not filed in Junk. See docs/dovecot.md."
            )
        return plan

    def _add_wishes(self) -> None:
        wishes = self._wishes
        for domain in wishes.domains:
            if not is_domain(typed_domain(domain)):
                raise UserError(f"--domain: {domain!r} is not a domain; give one for each option")
        self._add_domains("own_domains", wishes.domains)
        self._add_relays(wishes.relays)
        known = [*map(str, self._config.sync.maildirs)]
        self._extend("sync.maildirs", (each for each in wishes.maildirs if each not in known))
        servers = self._config.dns.servers
        self._extend("dns.servers", (each for each in wishes.resolvers if each not in servers))

    def _add_findings(self, survey: Survey, dovecot: Dovecot | None) -> None:
        """A setting that the administrator has made stays."""
        config, usual = self._config, Config()
        account = _account_name(dovecot.mail_account) if dovecot else ""
        if not config.users.domains and not account:
            self._extend("users.domains", survey.login_domains)
        if not config.own_domains:
            self._add_domains("own_domains", [*survey.login_domains, *survey.other_domains])
        if config.trusted_networks == usual.trusted_networks:
            self._add_relays(survey.relays)
        if account and config.users.agents == usual.users.agents and account != "vmail":
            self._set("users.agents", [account])
        if not config.sync.maildirs and not config.sync.imap:
            places = [*(dovecot.maildirs if dovecot else ()), *survey.maildirs]
            self._extend("sync.maildirs", filter(_has_mailboxes, places))
        wants_clamd = self._wishes.use_clamd and not config.antivirus.clamd
        if wants_clamd and (clamd := services.find_clamd(self._host.clamav)):
            self._set("antivirus.clamd", str(clamd))
        config = self._config
        self._say(f"Domains: {', '.join(sorted(config.all_own_domains)) or 'none'}")
        self._say(f"Relays: {', '.join(survey.relays) or 'none'}")
        self._say(f"Mailboxes: {', '.join(map(str, config.sync.maildirs)) or 'no Maildirs'}")
        self._say(f"clamd: {config.antivirus.clamd or 'none'}")

    def _add_dns_lists(self, wants_list: Callable[[str, str], bool] | None) -> None:
        dns, named = self._config.dns, self._wishes.dns_lists
        if unknown := [name for name in named if name not in services.TERMS]:
            raise UserError(f"--dns-list: {unknown[0]} is not one of {', '.join(services.TERMS)}")
        if not dns.enabled:
            if named:
                raise UserError("--dns-list needs dns.enabled")
            return
        offered = [name for name in services.unused_dns_lists(dns) if wants_list or name in named]
        for name, fault in services.try_dns_lists(dns, offered).items():
            if fault:
                self._say(f"DNS list {name}: not usable with this resolver: {fault}.")
            elif name in named or (wants_list and wants_list(name, services.TERMS[name])):
                self._set("dns.lists", [name])

    def _add_domains(self, name: str, domains: Iterable[str]) -> None:
        known = self._config.all_own_domains
        self._extend(name, (each for each in map(typed_domain, domains) if each not in known))

    def _add_relays(self, relays: Iterable[str]) -> None:
        known = self._config.trusted_networks
        try:
            new = [relay for relay in relays if Network.from_text(relay) not in known]
        except ValueError as error:
            raise UserError(f"--relay: {error}") from error
        for relay in new:
            if not Network.from_text(relay).range.prefixlen:
                raise UserError(f"--relay: {relay} would trust every host; name only your own")
        if new and not re.search(r"(?mi)^\W*trusted.networks\W*:", re.sub("#.*", "", self._text)):
            new = [*(str(network.range) for network in known), *new]  # or they would be replaced
        self._extend("trusted_networks", new)

    def _extend(self, name: str, values: Iterable[str]) -> None:
        if new := [*dict.fromkeys(values)]:
            self._set(name, new)

    def _set(self, name: str, value: object) -> None:
        self._text = with_setting(self._text, name, value)
        self._config = self._parsed()

    def _parsed(self) -> Config:
        folder = self._file.parent  # where its relative paths begin
        try:
            with tempfile.NamedTemporaryFile(dir=folder if folder.exists() else None) as draft:
                draft.write(self._text.encode(errors="surrogateescape"))
                draft.flush()
                return load_config(Path(draft.name))
        except OSError as error:
            raise UserError(f"{folder}: {cause_of(error)}; run `setup` as root") from error
        except UserError as error:
            cause = re.sub(r"^\S+ ", "", str(error))
            raise UserError(f"the new settings would be wrong: {cause}") from error


def plan_undo(record: Record, *, force: bool) -> Plan:
    plan, texts, edited = Plan(), dict[Path, str | None](), list[Path]()
    for _, change in reversed(record.changes):
        try:
            texts[change.path] = without(change, texts.get(change.path, read(change.path)))
        except Conflict:
            texts[change.path] = change.before
            edited.append(change.path)
    if edited and not force:
        raise UserError(
            f"what `setup` wrote was edited later in {', '.join(map(str, dict.fromkeys(edited)))}. "
            f"Nothing is changed. --force restores it anyway, and keeps a copy as *{EDITED_SUFFIX}"
        )
    # The filter comes last, when no mail is handed to it any more.
    for service in reversed(SERVICES):
        changes = []
        own = {change.path: change for whose, change in record.changes if whose == service}
        for path, change in reversed(own.items()):
            if path in edited and (text := read(path)) is not None:
                copy = path.with_name(path.name + EDITED_SUFFIX)
                changes.append(Change(copy, read(copy), text, 0o600))
            # The daemon cannot start without its settings.
            if service != FILTER or texts[path] is not None:
                changes.append(Change(path, read(path), texts[path], change.mode))
        plan.add(service, changes)
    return plan


def _find_server(host: Host, config: Config) -> MailServer:
    """A removed package leaves its settings behind, so its program must be there too."""
    if (host.postfix / "main.cf").exists() and find_program("postconf"):
        return Postfix(host.postfix, config)
    if host.exim.is_dir() and find_program("exim4"):
        return Exim(host.exim, config)
    raise UserError(f"found neither Postfix in {host.postfix} nor Exim in {host.exim}")


def _has_mailboxes(pattern: str) -> bool:
    return any(glob.iglob(re.sub(r"\{\w+\}", "*", pattern) + "/cur"))  # noqa: PTH207


def _account_name(account: str) -> str:
    with suppress(KeyError):
        return (pwd.getpwuid(int(account)) if account.isdecimal() else pwd.getpwnam(account))[0]
    return ""
