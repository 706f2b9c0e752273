"""The one scan behind every front end. It does no I/O."""

from dataclasses import dataclass

from spamfilter.facts import Facts, Finding
from spamfilter.features.fingerprint import Fingerprint
from spamfilter.features.groups import Observed, extract
from spamfilter.learners.clues import Clue, strongest_clues
from spamfilter.learners.model import Model, Opinion
from spamfilter.learners.precedents import Precedents
from spamfilter.learners.protocol import Label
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
    clues: tuple[Clue, ...] = ()
    precedent: Label | None = None  # what the administrator taught a near copy as
    fingerprint: Fingerprint | None = None
    approach: Approach | None = None
    message_id: str = ""
    sealed_facts: str = ""  # for the header of a message that has just arrived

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
    has_clues = with_clues and opinion.score is not None
    return Evidence(
        mail.subject,
        facts,
        _senders(mail, facts),
        (*_listed(facts), *rules.hits(observed.rules, model.rules_fired)),
        opinion,
        strongest_clues(observed, features, model.weights(features)) if has_clues else (),
        precedents.label_of(mail, features),
        Fingerprint.of(mail, features) if for_users else None,
        Approach.of(mail, observed.rules, rules.known) if for_users else None,
        first(mail.fields, "message-id"),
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
