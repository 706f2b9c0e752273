"""The settings. `make docs` turns the comment on each field into docs/settings.md."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import chain
from pathlib import Path

from spamfilter.config.attachments import (
    DEFAULT_POLICY,
    Antivirus,
    AttachmentRule,
    FileAction,
    OnFailure,
)
from spamfilter.config.dmarc import DmarcSettings
from spamfilter.config.endpoints import Address, NextHop
from spamfilter.config.floods import FloodSettings
from spamfilter.config.keeping import (
    DigestSettings,
    HistorySettings,
    QuarantineSettings,
    ReportSettings,
)
from spamfilter.config.learning import Categories, LearnerName, Learning, Training
from spamfilter.config.outgoing import OutgoingSettings
from spamfilter.config.reading import ReadingSettings
from spamfilter.config.sender import Dns, Greylisting, SenderSettings
from spamfilter.config.thresholds import Thresholds
from spamfilter.config.users import RecallSettings, Reports, Sync, UserSettings
from spamfilter.config.values import Size, Workers
from spamfilter.config.web import WebSettings
from spamfilter.util.addresses import Network, forms_of, typed_domain
from spamfilter.util.yamlfile import Place, WrongField, read_yaml, typed_path

SYSTEM_FILE = Path("/etc/spamfilter/config.yaml")
MAX_SUBJECT_TAG_CHARS = 100
MAX_CONTACT_CHARS = 200
SOCKET_NAME = "spamfilter.sock"

_SQLITE = re.compile(r"(sqlite(?:\+\w+)?:///)(?!:memory:)([^?\s][^?]*)(.*)")


class ServerUrl(str):
    """Of a database server, with the folder in which this host keeps its own files about it."""

    local_folder: Path


class Mode(StrEnum):
    BEFORE_QUEUE = "before-queue"
    AFTER_QUEUE = "after-queue"


@dataclass(frozen=True)
class ProxySettings:
    enabled: bool = True  # Set `false` if you use only the milter or spamd
    # Where the proxy listens. A [unix socket](install.md#paths) is open to the daemon's group
    listen: Address = Address("127.0.0.1", 10025)
    next_hop: NextHop = NextHop("smtp", Address("127.0.0.1", 10026))  # Where filtered mail goes
    mode: Mode = Mode.BEFORE_QUEUE  # The proxy's place in [Postfix](postfix.md)
    proxy_protocol: bool = False  # Expect a [load balancer's](senders.md#the-client) PROXY header
    # Larger mail gets 552, unless it is queued already or `observe` is on. The limit also holds for
    # the [other ways in](limits.md#milter-spamd-and-the-socket)
    max_message_size: Size = Size.from_text("100M")
    next_hop_timeout: float = 60  # Seconds to wait for each reply. Postfix itself waits 100

    def __post_init__(self) -> None:
        if self.listen.is_same(self.next_hop.address):
            raise WrongField("next_hop", f"{self.listen} is where the filter itself listens")
        if self.next_hop_timeout <= 0:
            raise WrongField("next_hop_timeout", "must be above 0 seconds")


@dataclass(frozen=True)
class RuleSettings:
    shipped: bool = True  # Use the shipped rules
    paths: tuple[Path, ...] = ()  # Your own rule files or folders
    # Points by rule name. At 0 a rule scores nothing, but other rules can still build on it
    points: dict[str, float] = field(default_factory=dict)
    place: Place = field(default=Place(), compare=False)


@dataclass(frozen=True)
class ListFiles:
    allow: tuple[Path, ...] = ()  # Files of allowed senders (whitelists)
    allow_authenticated: tuple[Path, ...] = ()  # Files of senders allowed only with proof
    block: tuple[Path, ...] = ()  # Files of blocked senders (blacklists)
    block_urls: tuple[Path, ...] = ()  # Files of blocked URL domains


@dataclass(frozen=True)
class Milter:
    listen: Address | None = None  # Where the milter listens, such as `127.0.0.1:10027`
    scan_logins: bool = False  # Scan mail from SASL logins, also on a submission port
    # The mail server's names for its [submission ports](postfix.md#submission)
    record_only: tuple[str, ...] = ("ORIGINATING", "MSA")
    # Unfiltered SMTP for tagged copies, if [verdicts differ](postfix.md#recipients-who-differ)
    copies_to: Address | None = None

    def only_records(self, daemon_name: str) -> bool:
        return daemon_name.lower() in (name.strip().lower() for name in self.record_only)


@dataclass(frozen=True)
class Spamd:
    listen: Address | None = None  # Where spamd listens, such as `127.0.0.1:7830`
    allow_tell: bool = False  # Let its clients teach, under any user's name


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


@dataclass(frozen=True)
class Log:
    format: LogFormat = LogFormat.TEXT  # See [the log as JSON](monitoring.md#the-log-as-json)


@dataclass(frozen=True)
class Config:
    # Four slashes start an absolute path, three a relative one. Or a [PostgreSQL](hosts.md) URL
    database: str = "sqlite:////var/lib/spamfilter/spamfilter.db"
    # For backups made before an [upgrade](upkeep.md#upgrades), or by `--replace` on PostgreSQL.
    # With PostgreSQL, also for this host's [last good state](hosts.md#while-the-server-is-down). By
    # default the SQLite file's folder, or `/var/lib/spamfilter`
    backup_folder: Path | None = None
    proxy: ProxySettings = ProxySettings()  # The SMTP proxy, as used with [Postfix](postfix.md)
    observe: bool = False  # [A trial](install.md#a-trial): add one header, and do nothing else
    thresholds: Thresholds = Thresholds()  # The scores for each [verdict](verdicts.md)
    subject_tag: str | None = None  # A subject prefix for spam, such as `"[SPAM]"`. It breaks DKIM
    # An address or URL to name in refusals. By default `postmaster@` your domain
    contact: str | None = None
    # Your own mail hosts. Only they may connect, and their XFORWARD commands and `Received` lines
    # are believed. 127.0.0.1 and ::1 always count
    trusted_networks: tuple[Network, ...] = tuple(map(Network.from_text, ("127.0.0.0/8", "::1")))
    reading: ReadingSettings = ReadingSettings()  # [What is read](reading.md) of a message
    lists: ListFiles = ListFiles()  # [Allow and block lists in files](lists.md#list-files)
    rules: RuleSettings = field(default_factory=RuleSettings)  # Which [rules](rules.md) apply
    # The [policy on attachments](attachments.md). `[]` switches it off
    attachments: tuple[AttachmentRule, ...] = DEFAULT_POLICY
    antivirus: Antivirus = Antivirus()  # Scanning for [viruses](attachments.md#viruses)
    learner: LearnerName = LearnerName.BAYES  # The [learner](learners.md) that scores mail
    learning: Learning = field(default_factory=Learning)  # How [learners](learners.md) learn
    training: Training = Training()  # For [batch learners](training.md)
    # Files of your own [word lists](rules.md#word-lists), by name
    word_lists: dict[str, Path] = field(default_factory=dict)
    categories: Categories = field(default_factory=Categories)  # [Sorting mail](categories.md)
    # Scanning processes. `auto` is one for each core, up to 4
    workers: Workers = Workers.from_text("auto")
    # Your domains, besides `users.domains`, to [protect from spoofing](senders.md#impersonation)
    own_domains: tuple[str, ...] = ()
    dns: Dns = Dns()  # DNS look-ups for the [checks on the sender](senders.md)
    sender: SenderSettings = field(default_factory=SenderSettings)  # [Sender checks](senders.md)
    greylisting: Greylisting = Greylisting()  # [Greylisting](senders.md#greylisting)
    # Mail that [your own users send](dkim.md)
    outgoing: OutgoingSettings = field(default_factory=OutgoingSettings)
    floods: FloodSettings = FloodSettings()  # Limits on [floods of incoming mail](floods.md)
    users: UserSettings = field(default_factory=UserSettings)  # Your [users](users.md)
    reports: Reports = Reports()  # [Addresses for reporting mail](teaching.md#report-addresses)
    sync: Sync = Sync()  # The [mailboxes](teaching.md#mailboxes) that `sync` learns from
    recall: RecallSettings = RecallSettings()  # [Pulling delivered mail back](phish.md)
    milter: Milter = Milter()  # The [milter](postfix.md#the-milter)
    spamd: Spamd = Spamd()  # The server for [spamc and Exim](pipes.md#spamd)
    history: HistorySettings = HistorySettings()  # The [history](history.md) of verdicts
    quarantine: QuarantineSettings = QuarantineSettings()  # [Held mail](quarantine.md)
    digest: DigestSettings = DigestSettings()  # [Digests of held mail](quarantine.md#digests)
    report: ReportSettings = ReportSettings()  # The [weekly report](report.md)
    dmarc: DmarcSettings = DmarcSettings()  # [DMARC reports](dmarc.md)
    # [Web page](web.md), [API](api.md) and [metrics](monitoring.md)
    web: WebSettings = WebSettings()
    log: Log = Log()  # The daemon's [log](verdicts.md#the-log)

    def __post_init__(self) -> None:
        if "://" not in self.database or not self.database.isprintable():
            raise WrongField("database", "expected a URL, such as sqlite:////path/spamfilter.db")
        if self.database.startswith("sqlite") and not _SQLITE.fullmatch(self.database):
            raise WrongField("database", "needs a file, as in sqlite:////path/spamfilter.db")
        tag, contact = self.subject_tag or "", self.contact or ""
        if not tag.isprintable() or len(tag) > MAX_SUBJECT_TAG_CHARS:
            raise WrongField(
                "subject_tag", f"must be one line, {MAX_SUBJECT_TAG_CHARS} long at most"
            )
        if not (contact.isprintable() and contact.isascii()) or len(contact) > MAX_CONTACT_CHARS:
            raise WrongField("contact", f"must be one ASCII line, {MAX_CONTACT_CHARS} long at most")
        for whose, own in self.users.thresholds.items():
            try:
                self.thresholds.overridden(own)
            except ValueError as error:
                raise WrongField("users", f"thresholds of {whose}: {error}") from error
        if self.outgoing.all_seen and not self.all_own_domains:
            raise WrongField("outgoing", "all_seen needs own_domains, to tell which mail is yours")
        if self.proxy.proxy_protocol and not self.all_own_domains:
            raise WrongField(
                "proxy", "proxy_protocol needs own_domains, or it would relay for anyone"
            )
        if self.proxy.enabled and self.proxy.listen.is_same(self.milter.copies_to or Address()):
            raise WrongField("milter", "copies_to is where the filter itself listens")
        if self.proxy.enabled and self.proxy.listen.is_same(self.unfiltered_hop.address):
            raise WrongField("quarantine", "release_to is where the filter itself listens")
        if (listen := self.outgoing.listen) and listen.is_same(self.unfiltered_hop.address):
            raise WrongField("outgoing", "listen is where the filter passes mail on")

    @property
    def unfiltered_hop(self) -> NextHop:
        """Where released mail and digests go."""
        if self.quarantine.release_to:
            return self.quarantine.release_to
        if self.milter.copies_to and not self.proxy.enabled:
            return NextHop("smtp", self.milter.copies_to)
        return self.proxy.next_hop

    @property
    def can_release(self) -> bool:
        """Whether the settings name such a hop."""
        has_next_hop = self.proxy.enabled or self.outgoing.listen
        return bool(has_next_hop or self.milter.copies_to or self.quarantine.release_to)

    @cached_property
    def all_own_domains(self) -> set[str]:
        return {*map(typed_domain, (*self.own_domains, *self.users.domains))}

    @cached_property
    def own_thresholds(self) -> dict[str, Thresholds]:
        """By address or domain, spelt as list entries are."""
        return {
            _scope(whose): self.thresholds.overridden(own)
            for whose, own in self.users.thresholds.items()
        }

    @cached_property
    def own_attachments(self) -> dict[str, tuple[AttachmentRule, ...]]:
        return {_scope(whose): rules for whose, rules in self.users.attachments.items()}

    @cached_property
    def all_attachment_rules(self) -> list[AttachmentRule]:
        return [*self.attachments, *chain(*self.own_attachments.values())]

    @cached_property
    def wanted_files(self) -> frozenset[str]:
        """The kinds and extensions that anyone's policy names."""
        return frozenset(word for rule in self.all_attachment_rules for word in rule.match)

    @property
    def has_mailboxes(self) -> bool:
        """That a recall could reach."""
        return bool(self.recall.master or self.sync.maildirs or self.sync.imap)

    @property
    def may_hold(self) -> bool:
        """Whether the quarantine is on for anyone."""
        everyones = (self.thresholds, *self.own_thresholds.values())
        if any(thresholds.quarantine is not None for thresholds in everyones):
            return True
        actions = {rule.action for rule in self.all_attachment_rules}
        if self.proxy.enabled:  # which holds what it cannot refuse
            return bool(self.antivirus.clamd or actions - {FileAction.TAG})
        return bool(self.milter.listen) and FileAction.HOLD in actions

    @property
    def waits_for_clamd(self) -> bool:
        """Whether mail is deferred while that is down."""
        is_wanted = self.antivirus.clamd and self.antivirus.on_failure is OnFailure.DEFER
        return bool(is_wanted) and not self.observe

    def attachments_for(self, scopes: Iterable[str]) -> tuple[AttachmentRule, ...]:
        own = (self.own_attachments[scope] for scope in scopes if scope in self.own_attachments)
        return next(own, self.attachments)

    def thresholds_for(self, scopes: Iterable[str]) -> Thresholds:
        own = (self.own_thresholds[scope] for scope in scopes if scope in self.own_thresholds)
        return next(own, self.thresholds)

    @property
    def database_file(self) -> Path | None:
        sqlite = _SQLITE.fullmatch(self.database)
        return Path(sqlite[2]) if sqlite else None

    @property
    def is_database_closed(self) -> bool:
        """To this account, which must then go through the daemon."""
        if not (file := self.database_file):
            # Only the daemon's account is expected to have the server's password.
            with suppress(OSError):
                return os.geteuid() not in (0, self.socket.stat().st_uid)
            return False
        if os.path.lexists(file):
            return not os.access(file, os.R_OK | os.W_OK)
        return os.path.lexists(file.parent) and not os.access(file.parent, os.W_OK | os.X_OK)

    @property
    def backups(self) -> Path:
        folder = self.database_file.parent if self.database_file else Path("/var/lib/spamfilter")
        return self.backup_folder or folder

    @cached_property
    def dkim_folder(self) -> Path:
        return (self.database_file.parent if self.database_file else self.backups) / "dkim"

    @property
    def socket(self) -> Path:
        folder = self.database_file.parent if self.database_file else Path("/run/spamfilter")
        return self.users.socket or folder / SOCKET_NAME


def _scope(whose: str) -> str:
    whose = whose.strip("<>").removeprefix("*").removeprefix("@")
    return forms_of(whose)[0] if "@" in whose else forms_of(f"@{whose}")[2]


def find_config(named: Path | None) -> Path | None:
    """The file named, or else the system's. With neither, the defaults apply."""
    return named or (SYSTEM_FILE if os.path.lexists(SYSTEM_FILE.parent) else None)


def load_config(file: Path | None) -> Config:
    """Relative paths start at the file's folder, so they mean the same to every command."""
    if file is None:
        return Config()
    config = read_yaml(file, Config)
    folder = file.absolute().parent
    scheme, separator, rest = config.database.strip().partition("://")
    database = scheme.lower() + separator + rest
    if sqlite := _SQLITE.fullmatch(database):
        database = f"{sqlite[1]}{folder / typed_path(sqlite[2])}{sqlite[3]}"
    else:
        database = ServerUrl(database)
        database.local_folder = config.backups
    return replace(config, database=database)
