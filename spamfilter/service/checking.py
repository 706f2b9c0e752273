"""The verdict on a message that someone hands in, with all its reasons."""

from typing import NamedTuple

from spamfilter.addresses import ip_address
from spamfilter.config import Mode
from spamfilter.errors import UserError
from spamfilter.facts import Arrival
from spamfilter.mail.message import Mail
from spamfilter.mail.saved import SavedMessage
from spamfilter.sender.explanation import in_words
from spamfilter.service.explanation import hit_as_json
from spamfilter.service.filter import Filter
from spamfilter.service.saved_facts import FactFinder
from spamfilter.verdict import Verdict


class Supposed(NamedTuple):
    """How it is to have arrived, instead of what its header says."""

    user: str = ""
    sender: str | None = None
    client: str | None = None
    helo: str = ""


def check_message(
    spam_filter: Filter, finder: FactFinder, message: SavedMessage, supposed: Supposed
) -> Verdict:
    user, sender, client, helo = supposed
    peer = ip_address(client) if client else None
    if client and not peer:
        raise UserError(f"the client {client!r} is not an IP address")
    arrival = Arrival(message.return_path if sender is None else sender, peer, helo, (user,))
    facts = finder.find(message, arrival, is_as_saved=sender is None and not peer)
    evidence = spam_filter.scan_saved(message, facts, with_clues=True)
    return spam_filter.verdict(evidence, user, spam_filter.config.proxy.mode is Mode.BEFORE_QUEUE)


def verdict_as_json(verdict: Verdict, mail: Mail) -> dict[str, object]:
    checks = verdict.evidence.facts.checks
    evidence, opinion = verdict.evidence, verdict.evidence.opinion
    assert opinion is not None  # saved mail is always scanned whole
    urls = {link.url: link.host for link in mail.links}
    return {
        "subject": evidence.subject,
        "verdict": verdict.label,
        "action": verdict.action,
        "score": verdict.score,
        "required": verdict.required,
        "rules": [*map(hit_as_json, verdict.hits)],
        "learner": {
            "name": opinion.learner,
            "points": verdict.learner_points,
            "lessons_needed": dict(opinion.lessons_needed),
        },
        "clues": [clue._asdict() for clue in evidence.clues],
        "urls": [{"url": url, "host": host} for url, host in urls.items()],
        "attachments": [file._asdict() for file in mail.attachments],
        "client": str(evidence.senders.client) if evidence.senders.client else None,
        "sender": {
            "spf": checks.spf._asdict(),
            "dkim": [it._asdict() for it in checks.signatures],
            "dmarc": checks.dmarc._asdict(),
            "reverse_name": checks.reverse_name._asdict(),
            "listings": [it._asdict() for it in checks.listings],
            "findings": sorted(evidence.facts.findings),
            "explanation": [*in_words(evidence.facts)],
        },
    }
