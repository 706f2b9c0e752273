"""Settings, rules, lists and model together: all that it takes to judge a message."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from spamfilter.config import Config
from spamfilter.config.aliases import ADMINISTRATOR, Users
from spamfilter.config.thresholds import SetBy
from spamfilter.engine.campaigns import Campaigns
from spamfilter.engine.dangers import only_files
from spamfilter.engine.scan import Evidence, Models, scan, scan_header
from spamfilter.engine.verdict import Action, Policy, Verdict, decide
from spamfilter.errors import UserError
from spamfilter.features.options import FeatureOptions
from spamfilter.learners.categories.classifier import CategoryClassifier
from spamfilter.learners.ensemble import Ensemble
from spamfilter.learners.model import Model, untaught_model
from spamfilter.mail.attachments.sandbox import Sandbox, sandbox_for
from spamfilter.mail.contents import Contents
from spamfilter.mail.copy import Copy
from spamfilter.mail.facts import Arrival, Facts, Finding
from spamfilter.mail.files import File
from spamfilter.mail.message import Mail, Raw
from spamfilter.mail.parse import parse, parse_header
from spamfilter.mail.saved import SavedMessage
from spamfilter.rules.lists import Lists, Senders, read_list_files
from spamfilter.rules.loading import load_rules
from spamfilter.rules.ruleset import RuleSet
from spamfilter.sender.checker import SenderChecker
from spamfilter.sender.memory import SenderMemory
from spamfilter.sender.popular import PopularDomains
from spamfilter.sender.questions import Answers, Questions
from spamfilter.sender.recognition import Recogniser, arrival_time
from spamfilter.sender.record import sealed, unsealed
from spamfilter.sender.reputation import ReputationTable, list_questions, route_questions
from spamfilter.util.addresses import IPAddress, forms_of, scopes_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Filter:
    config: Config
    rules: RuleSet
    lists: Lists
    model: Model
    users: Users
    sender_checker: SenderChecker
    options: FeatureOptions
    ensemble: Ensemble
    classifier: CategoryClassifier | None = None
    key: bytes = b""  # the store's
    campaigns: Campaigns = field(default_factory=Campaigns)
    popular: PopularDomains = field(default_factory=PopularDomains)
    memory: SenderMemory = field(default_factory=SenderMemory)
    overlays: Mapping[str, bytes] = field(default_factory=dict)  # by user
    # The administrator's is the site's.
    reputations: Mapping[str, bytes] = field(default_factory=dict)  # by user
    chosen_thresholds: Mapping[str, float] = field(default_factory=dict)  # by user
    revision: int = 0  # of the store, as far as the daemon has followed it

    @property
    def sandbox(self) -> Sandbox:
        return sandbox_for(self.config.reading.for_tesseract)

    def questions(self, raw: Raw, arrival: Arrival, read: Callable[[Raw], Mail]) -> Questions:
        """Never fails."""
        try:
            return self.sender_checker.questions(read(raw), arrival)
        except Exception:
            log.exception("a sender could not be checked")
            return Questions()

    def scan_arriving(
        self,
        raw: Raw,
        arrival: Arrival,
        answers: Answers | None = None,
        read: Callable[[Raw], Mail] = parse,
        files: Sequence[File] = (),
    ) -> Evidence:
        """Never fails: no message may be held up by a fault in reading it.

        `files` are the sandbox's answer, in case `read` fails.
        """
        try:
            mail = read(raw)
            history = self.config.history
            copy = Copy.of(raw, mail, with_text=history.keep_text) if history.enabled else None
            contents = Contents.of(mail) if history.enabled else None

            def scan_whole(mail: Mail, facts: Facts) -> Evidence:
                record = sealed(facts, mail, self.key) if facts.is_checked else ""
                evidence = self._scan(mail, facts, for_history=history.enabled)
                return replace(evidence, sealed_facts=record, copy=copy, contents=contents)

            facts = self.facts(raw, mail, arrival, answers)
            return self._scan_for(arrival.recipients, mail, facts, scan_whole)
        except Exception:
            log.exception("a scan failed")
            return self.scan_partly(raw, arrival, answers, files)

    def scan_partly(
        self, raw: Raw, arrival: Arrival, answers: Answers | None = None, files: Sequence[File] = ()
    ) -> Evidence:
        """Signatures may be what took too long, and without them DMARC cannot be said to fail."""
        if answers and answers.verify:
            answers = answers._replace(verify=None, policies=())
        answers = answers and answers._replace(verify_chain=None)
        scan = partial(
            scan_header, rules=self.rules, config=self.config, files=only_files(raw, files)
        )
        try:
            mail = parse_header(raw)
            facts = self.facts(raw, mail, arrival, answers)
            return self._scan_for(arrival.recipients, mail, facts, scan)
        except Exception:
            log.exception("a scan of the header failed")
            facts = self.sender_checker.facts(b"", Mail(), arrival, None, is_stored=False)
            return scan(Mail(), facts)

    def scan_saved(
        self,
        message: SavedMessage,
        facts: Facts | None = None,
        *,
        recipient: str = "",
        with_clues: bool = False,
    ) -> Evidence:
        message.read_files(self.sandbox)
        facts, scan = facts or self.facts_of(message), partial(self._scan, with_clues=with_clues)
        return self._scan_for([recipient], message.mail, facts, scan)

    def facts(
        self,
        raw: Raw,
        mail: Mail,
        arrival: Arrival,
        answers: Answers | None,
        *,
        is_stored: bool = False,
    ) -> Facts:
        """`is_stored` if nothing was to be looked up for it, whatever the settings say."""
        facts = self.sender_checker.facts(raw, mail, arrival, answers, is_stored=is_stored)
        now = arrival_time(mail) if is_stored else time.time()
        return self._recogniser.recognised(raw, mail, facts, now)

    def recorded_facts(self, message: SavedMessage) -> Facts | None:
        if not (facts := unsealed(message.sealed_facts, message.mail, self.key)):
            return None
        client = self.sender_checker.client_of(message.mail, Arrival())
        receivers = self.sender_checker.receivers(client)
        facts = replace(facts, receivers=receivers, needs_proof=self.config.dns.enabled)
        return self._recogniser.recognised(message.raw, message.mail, facts, None)

    def facts_of(self, message: SavedMessage) -> Facts:
        """As they were recorded, or else as the header gives them. Nothing is looked up."""
        arrival = Arrival(message.return_path)
        recorded = self.recorded_facts(message)
        return recorded or self.facts(message.raw, message.mail, arrival, None, is_stored=True)

    def envelope_senders(self, sender: str, peer: IPAddress | None) -> Senders:
        """What lists can match before the message has come."""
        client = self.sender_checker.client_of(Mail(), Arrival(peer=peer))
        return Senders(sender, client=client.address)

    def policy(self, recipient: str = "", may_refuse: bool = True) -> Policy:
        """The recipient is an address or a login, or empty for the site's own policy."""
        user = self.users.name_of(recipient)
        scopes = scopes_of(recipient, user)
        thresholds = self.config.thresholds_for(scopes)
        set_by = SetBy.SITE if thresholds is self.config.thresholds else SetBy.SETTINGS
        if user in self.chosen_thresholds:
            set_by = SetBy.USER
            thresholds = thresholds.overridden({"tag": self.chosen_thresholds[user]})
        return Policy(
            thresholds,
            self.lists,
            recipient,
            may_refuse,
            scopes,
            self.overlays.get(user, b""),
            self.reputations.get(user, b"") if user else b"",
            self.reputations.get(ADMINISTRATOR, b""),
            self.config.sender.reject_dmarc,
            self.rules.refuses_any or self.lists.blocks_urls,
            self.config.attachments_for(scopes),
            thresholds_set_by=set_by,
            dmarc=self.config.dmarc,
        )

    def verdict(self, evidence: Evidence, recipient: str = "", may_refuse: bool = True) -> Verdict:
        if evidence.if_forwarded:
            evidence = evidence.if_forwarded.get(self.users.name_of(recipient), evidence)
        policy = self.policy(recipient, may_refuse)
        is_outgoing = self._is_outgoing(evidence.facts, recipient)
        return decide(evidence, replace(policy, is_outgoing=True) if is_outgoing else policy)

    def verdicts(
        self, evidence: Evidence, recipients: Sequence[str], may_refuse: bool
    ) -> list[Verdict]:
        """One answer covers all recipients, so mail is refused only if it is for all of them."""
        verdicts = [self.verdict(evidence, recipient, may_refuse) for recipient in recipients]
        if all(verdict.action is Action.REJECT for verdict in verdicts):
            return verdicts
        return [
            self.verdict(evidence, recipient, may_refuse=False)
            if verdict.action is Action.REJECT
            else verdict
            for verdict, recipient in zip(verdicts, recipients, strict=True)
        ]

    @property
    def _recogniser(self) -> Recogniser:
        watched = self.config.all_own_domains if self.config.outgoing.all_seen else ()
        return Recogniser(
            self.rules.known, self.popular, self.memory, self.config.sender.forwarders, watched
        )

    def _is_outgoing(self, facts: Facts, recipient: str) -> bool:
        own = self.config.all_own_domains
        if "@" not in recipient or not own.isdisjoint(forms_of(recipient)):
            return False
        return facts.is_login or bool(own and not facts.is_from_stranger)

    def _scan_for(
        self,
        recipients: Sequence[str],
        mail: Mail,
        facts: Facts,
        scan: Callable[[Mail, Facts], Evidence],
    ) -> Evidence:
        """Scans twice only if some of the recipients know the message's route, and some do not."""
        # A seal tells nothing of who knows the list, so then that is still to be asked.
        is_sealed = Finding.ARC_AUTHOR_PASS in facts.findings
        is_known = Finding.FORWARDED in facts.findings and not is_sealed
        is_forged = Finding.ARC_AUTHOR_FAIL in facts.findings
        if not (self.reputations and facts.is_checked) or is_known or is_forged:
            return scan(mail, facts)
        keys = route_questions(mail, facts, self.rules.known)
        users = {*map(self.users.name_of, recipients)}
        tables = {
            user: ReputationTable(self.reputations.get(user, b""))
            for user in (*users, ADMINISTRATOR)
        }
        knowing = {user for user, table in tables.items() if table.has_any(keys)}
        if not knowing:
            return scan(mail, facts)
        found = {*facts.findings, Finding.FORWARDED} - {Finding.POPULAR_DOMAIN_CLAIMED}
        keys = list_questions(mail, facts)
        its_readers = {user for user in knowing if tables[user].has_any(keys)}
        if ADMINISTRATOR in its_readers or its_readers == knowing:
            found.add(Finding.KNOWN_LIST)
        forwarded = scan(mail, replace(facts, findings=frozenset(found)))
        if ADMINISTRATOR in knowing or knowing == users:
            return forwarded
        return replace(scan(mail, facts), if_forwarded=dict.fromkeys(knowing, forwarded))

    def _scan(
        self, mail: Mail, facts: Facts, with_clues: bool = False, for_history: bool = False
    ) -> Evidence:
        taught = Models(self.model, self.campaigns, self.options, self.ensemble, self.classifier)
        for_users = bool(self.overlays or self.reputations)
        mail = self.sender_checker.without_own_results(mail, facts)
        return scan(
            mail,
            facts,
            self.rules,
            taught,
            self.config,
            with_clues=with_clues,
            for_users=for_users,
            for_history=for_history,
        )


def filter_from_config(config: Config) -> Filter:
    """With all that the settings name, and nothing from the database."""
    lists = Lists(read_list_files(config.lists))
    rules, users = load_rules(config), Users(config.users)
    named = [name.strip().lower() for name in config.learning.word_lists]
    if unknown := [name for name in named if name not in rules.word_lists]:
        known = ", ".join(rules.word_lists)
        raise UserError(f"learning.word_lists: there is no word list {unknown[0]}; known: {known}")
    options = FeatureOptions(
        config.learning.negation, {name: rules.word_lists[name] for name in named}
    )
    model, ensemble = untaught_model(config, options), Ensemble(config.learner, config.learning)
    return Filter(
        config, rules, lists, model, users, SenderChecker(config, rules.known), options, ensemble
    )
