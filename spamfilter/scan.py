"""The one scan behind every front end. It does no I/O."""

from dataclasses import dataclass

from spamfilter.addresses import IPAddress
from spamfilter.features.fingerprint import Fingerprint
from spamfilter.features.groups import Observed, extract
from spamfilter.learners.clues import Clue, strongest_clues
from spamfilter.learners.model import Model, Opinion
from spamfilter.learners.precedents import Precedents
from spamfilter.learners.protocol import Label
from spamfilter.mail.message import Mail
from spamfilter.rules.lists import Senders
from spamfilter.rules.rule import Hit
from spamfilter.rules.ruleset import RuleSet

# Points here would junk good mail for a fault of ours.
_PARTLY_SCANNED = Hit("PARTLY_SCANNED", 0.0, "The scan failed or ran out of time")


@dataclass(frozen=True)
class Facts:
    """What is known of a message besides its bytes."""

    sender: str = ""
    client: IPAddress | None = None


@dataclass(frozen=True)
class Evidence:
    subject: str
    senders: Senders
    hits: tuple[Hit, ...]
    opinion: Opinion | None  # None when only the header was scanned
    clues: tuple[Clue, ...] = ()
    precedent: Label | None = None  # what the administrator taught a near copy as
    fingerprint: Fingerprint | None = None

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
    with_fingerprint: bool = False,
) -> Evidence:
    observed = Observed(mail, rules.match(mail))
    features = extract(observed, model.groups)
    opinion = model.opinion(features)
    has_clues = with_clues and opinion.score is not None
    clues = strongest_clues(observed, features, model.weights(features)) if has_clues else ()
    hits = tuple(rules.hits(observed.rules, model.rules_fired))
    precedent = precedents.label_of(mail, features)
    fingerprint = Fingerprint.of(mail, features) if with_fingerprint else None
    senders = _senders(mail, facts)
    return Evidence(mail.subject, senders, hits, opinion, clues, precedent, fingerprint)


def scan_header(mail: Mail, facts: Facts, rules: RuleSet) -> Evidence:
    hits = (*rules.hits(rules.match(mail), {}), _PARTLY_SCANNED)
    return Evidence(mail.subject, _senders(mail, facts), hits, opinion=None)


def _senders(mail: Mail, facts: Facts) -> Senders:
    authors = tuple(author.address for author in mail.authors)
    return Senders(facts.sender, authors, facts.client, frozenset(link.host for link in mail.links))
