"""What happened to one message. The log, the metrics and the history all tell of this."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from spamfilter.engine.headers import new_id
from spamfilter.engine.verdict import Action, Verdict
from spamfilter.errors import MAX_LOGGED_CHARS, printable
from spamfilter.mail.facts import Facts, VirusScan
from spamfilter.sender.memory import Sighting
from spamfilter.sender.rates import Claim
from spamfilter.store.history import Disposition

MAX_LOGGED_RECIPIENTS = 20


@dataclass
class MailTransaction:
    sender: str
    recipients: Sequence[str]
    size: int
    details: dict[str, str]
    id: str = field(default_factory=new_id)
    time: float = field(default_factory=time.time)
    verdicts: Sequence[Verdict] = ()  # one for each recipient, or none if it was not scanned
    refusal: int = 0  # the code of the reply, if it was not taken
    is_held: bool = False  # for those whose verdict says so
    is_untagged: bool = False  # for all, since they could not be given separate copies
    is_observed: bool = False  # in a trial
    sighting: Callable[[], Sighting | None] | None = None  # makes it, for the memory of senders
    claim: Claim | None = None  # on the limits for incoming mail
    viruses: VirusScan | None = None
    is_vouched_for: bool = False  # its client and envelope come from the mail server
    dmarc_report: bytes = b""  # the message, if it may bring one

    @property
    def facts(self) -> Facts | None:
        return self.verdicts[0].evidence.facts if self.verdicts else None

    @property
    def stated(self) -> dict[str, str]:
        """The details that there are."""
        stated = {name: value for name, value in self.details.items() if value}
        if self.viruses and self.viruses.summary:
            stated["virus_scan"] = self.viruses.summary
        if self.is_observed:
            stated["observing"] = "only"
        return stated

    def disposition(self, verdict: Verdict | None) -> Disposition:
        action = verdict.action if verdict else Action.DELIVER
        if self.refusal and not (self.is_held and action is Action.QUARANTINE):
            return Disposition.REJECT if self.refusal >= 500 else Disposition.DEFER
        return Disposition(Action.DELIVER if self.is_untagged and action is Action.TAG else action)

    def __str__(self) -> str:
        """The one line that it gets in the log."""
        addressed: dict[str, list[str]] = {}
        for verdict, recipient in zip(self.verdicts, self.recipients, strict=False):
            hits = [f"{name}({points:.1f})" for name, points in verdict.reasons]
            reasons = ",".join(hits) or "none"
            outcome = f"action={verdict.action} score={verdict.shown_score} reasons={reasons}"
            addressed.setdefault(outcome, []).append(recipient)
        groups = addressed or {"action=unscanned": [*self.recipients]}
        words = [f"{outcome} to={_listed(group)}" for outcome, group in groups.items()]
        words.append(f"from={_quoted(self.sender)}")
        if self.verdicts:
            evidence = self.verdicts[0].evidence
            words.append(f"client={evidence.senders.client or 'unknown'}")
            words.append(f"subject={_quoted(evidence.subject)}")
        stated = [f"{name}={_quoted(value)}" for name, value in self.stated.items()]
        return " ".join([self.id, *words, f"size={self.size}", *stated])

    def as_fields(self) -> dict[str, object]:
        """The same, for a log in JSON."""
        outcomes: list[dict[str, object]] = [
            {
                "action": verdict.action,
                "score": float(verdict.shown_score),
                "reasons": dict(verdict.reasons),
            }
            for verdict in self.verdicts[:MAX_LOGGED_RECIPIENTS]
        ] or [{"action": "unscanned"}] * MAX_LOGGED_RECIPIENTS
        texts = {"from": self.sender, **self.stated}
        if self.verdicts:
            evidence = self.verdicts[0].evidence
            texts |= {"client": str(evidence.senders.client or ""), "subject": evidence.subject}
        return {
            "id": self.id,
            "size": self.size,
            **{name: text[:MAX_LOGGED_CHARS] for name, text in texts.items()},
            "recipients": len(self.recipients),
            "verdicts": [
                {"to": recipient[:MAX_LOGGED_CHARS], **outcome}
                for recipient, outcome in zip(self.recipients, outcomes, strict=False)
            ],
        }


class Recorder(Protocol):
    def note(self, transaction: MailTransaction) -> None:
        """Never fails, and never waits."""

    def note_next_hop_fault(self) -> None: ...


def _quoted(text: str) -> str:
    escaped = text[:MAX_LOGGED_CHARS].replace("\\", "\\\\").replace('"', '\\"')
    return f'"{printable(escaped)}"'


def _listed(recipients: Sequence[str]) -> str:
    more = len(recipients) - MAX_LOGGED_RECIPIENTS
    shown = ",".join(map(_quoted, recipients[:MAX_LOGGED_RECIPIENTS]))
    return f"{shown},+{more}" if more > 0 else shown
