"""Settings, rules, lists and model together: all that it takes to judge a message."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from spamfilter.addresses import IPAddress, scopes_of
from spamfilter.config import Config
from spamfilter.learners.model import Model, untaught_model
from spamfilter.learners.precedents import Precedents
from spamfilter.mail.message import Mail, Raw
from spamfilter.mail.parse import parse, parse_header
from spamfilter.mail.saved import SavedMessage
from spamfilter.rules.lists import Lists, Senders, read_list_files
from spamfilter.rules.loading import load_rules
from spamfilter.rules.ruleset import RuleSet
from spamfilter.scan import Evidence, Facts, scan, scan_header
from spamfilter.sender.client import find_client
from spamfilter.users import Users
from spamfilter.verdict import Action, Policy, Verdict, decide

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Filter:
    config: Config
    rules: RuleSet
    lists: Lists
    model: Model
    users: Users
    precedents: Precedents = Precedents()
    overlays: Mapping[str, bytes] = field(default_factory=dict)  # by user

    def scan_arriving(self, raw: Raw, sender: str, peer: IPAddress | None) -> Evidence:
        """Never fails: no message may be held up by a fault in reading it."""
        try:
            mail = parse(raw)
            return self._scan(mail, self._facts(mail, sender, peer))
        except Exception:
            log.exception("a scan failed")
            return self.scan_partly(raw, sender, peer)

    def scan_partly(self, raw: Raw, sender: str, peer: IPAddress | None) -> Evidence:
        try:
            mail = parse_header(raw)
            return scan_header(mail, self._facts(mail, sender, peer), self.rules)
        except Exception:
            log.exception("a scan of the header failed")
            return scan_header(Mail(), self._facts(Mail(), sender, peer), self.rules)

    def scan_saved(
        self, message: SavedMessage, facts: Facts | None = None, *, with_clues: bool = False
    ) -> Evidence:
        return self._scan(message.mail, facts or self.facts_of(message), with_clues)

    def facts_of(
        self, message: SavedMessage, sender: str | None = None, peer: IPAddress | None = None
    ) -> Facts:
        """What is not given is read from the header."""
        return self._facts(message.mail, message.return_path if sender is None else sender, peer)

    def envelope_senders(self, sender: str, peer: IPAddress | None) -> Senders:
        """What lists can match before the message has come."""
        return Senders(sender, client=self._facts(Mail(), sender, peer).client)

    def policy(self, recipient: str = "", may_refuse: bool = True) -> Policy:
        """The recipient is an address or a login, or empty for the site's own policy."""
        user = self.users.name_of(recipient)
        scopes = scopes_of(recipient, user)
        own = (self.config.own_thresholds[it] for it in scopes if it in self.config.own_thresholds)
        thresholds = next(own, self.config.thresholds)
        overlay = self.overlays.get(user, b"")
        return Policy(thresholds, self.lists, recipient, may_refuse, scopes, overlay)

    def verdict(self, evidence: Evidence, recipient: str = "", may_refuse: bool = True) -> Verdict:
        return decide(evidence, self.policy(recipient, may_refuse))

    def verdicts(
        self, evidence: Evidence, recipients: Sequence[str], may_refuse: bool
    ) -> list[Verdict]:
        """One answer covers all recipients, so mail is refused only if it is for all of them."""
        verdicts = [self.verdict(evidence, recipient, may_refuse) for recipient in recipients]
        if all(verdict.action is Action.REJECT for verdict in verdicts):
            return verdicts
        return [
            replace(verdict, action=Action.TAG) if verdict.action is Action.REJECT else verdict
            for verdict in verdicts
        ]

    def _scan(self, mail: Mail, facts: Facts, with_clues: bool = False) -> Evidence:
        taught = self.rules, self.model, self.precedents
        return scan(
            mail, facts, *taught, with_clues=with_clues, with_fingerprint=bool(self.overlays)
        )

    def _facts(self, mail: Mail, sender: str, peer: IPAddress | None) -> Facts:
        return Facts(sender, find_client(peer, mail.received, self.config.trusted_networks))


def untaught_filter(config: Config) -> Filter:
    """With all that the settings name, and nothing from the database."""
    lists = Lists(read_list_files(config.lists))
    rules, users = load_rules(config.rules), Users(config.users)
    return Filter(config, rules, lists, untaught_model(config), users)
