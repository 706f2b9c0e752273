"""The one scan behind every front end. It does no I/O."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from spamfilter.facts import Facts, Finding
from spamfilter.features.fingerprint import Fingerprint
from spamfilter.features.groups import Features, Observed, extract
from spamfilter.learners.clues import Clue, clues_by_group, leading_features, strongest_clues
from spamfilter.learners.model import Model, Opinion
from spamfilter.learners.precedents import Precedents
from spamfilter.learners.protocol import Label
from spamfilter.mail.copy import Copy
from spamfilter.mail.message import Mail
from spamfilter.mail.mime import first
from spamfilter.rules.lists import Senders
from spamfilter.rules.rule import Hit
from spamfilter.rules.ruleset import RuleSet
from spamfilter.sender.acquaintance import Approach

# Points here would junk good mail for a fault of ours.
_PARTLY_SCANNED = Hit("PARTLY_SCANNED", 0.0, "The scan failed or ran out of time")


@dataclass(frozen=True)
class Evidence:
    subject: str
    facts: Facts
    senders: Senders
    hits: tuple[Hit, ...]
    opinion: Opinion | None  # None when only the header was scanned
    all_clues: Mapping[str, Sequence[Clue]] = field(default_factory=dict)  # by group
    precedent: Label | None = None  # what the administrator taught a near copy as
    fingerprint: Fingerprint | None = None
    approach: Approach | None = None
    message_id: str = ""
    matched: Collection[str] = ()  # the rules and signs, as the learner saw them
    features: Features = field(default_factory=dict)
    # These two are only for a message that has just arrived.
    sealed_facts: str = ""  # for its header
    copy: Copy | None = None  # for the history

    @property
    def clues(self) -> tuple[Clue, ...]:
        return strongest_clues(self.all_clues)

    @property
    def is_partial(self) -> bool:
        return self.opinion is None


def scan(
    mail: Mail,
    facts: Facts,
    rules: RuleSet,
    model: Model,
    precedents: Precedents,
    *,
    with_clues: bool = False,
    for_users: bool = False,
) -> Evidence:
    """`for_users` adds what their overlays and ledgers are matched with."""
    observed = Observed(mail, rules.match(mail, facts))
    features = extract(observed, model.groups)
    opinion = model.opinion(features)
    leading = leading_features(features, opinion.weights()) if with_clues else {}
    return Evidence(
        mail.subject,
        facts,
        _senders(mail, facts),
        (*_listed(facts), *rules.hits(observed.rules, model.rules_fired)),
        opinion,
        clues_by_group(observed, leading),
        precedents.label_of(mail, features),
        Fingerprint.of(mail, features) if for_users else None,
        Approach.of(mail, observed.rules, rules.known) if for_users else None,
        first(mail.fields, "message-id"),
        observed.rules,
        features,
    )


def scan_header(mail: Mail, facts: Facts, rules: RuleSet) -> Evidence:
    hits = (*_listed(facts), *rules.hits(rules.match(mail, facts), {}), _PARTLY_SCANNED)
    return Evidence(mail.subject, facts, _senders(mail, facts), hits, opinion=None)


def _listed(facts: Facts) -> list[Hit]:
    return [
        Hit(name, points, f"This DNS list has {it}") for name, it, points in facts.checks.listings
    ]


def _senders(mail: Mail, facts: Facts) -> Senders:
    found = facts.findings
    fails, is_proven = Finding.DMARC_FAIL in found, Finding.AUTHOR_PROVEN in found
    is_disowned = {Finding.AUTHOR_DISPROVEN, Finding.SPF_FAIL} <= found
    return Senders(
        facts.sender,
        tuple(author.address for author in mail.authors),
        facts.client,
        frozenset(link.host for link in mail.links),
        # A list's own envelope is genuine, though it has broken the author's signature.
        is_envelope_doubted=(fails and Finding.SPF_PASS not in found)
        or Finding.ENVELOPE_UNPROVEN in found,
        is_author_doubted=fails or (is_disowned and Finding.FORWARDED not in found),
        is_author_proven=is_proven,
    )
