"""The one line that each message gets in the log."""

from collections.abc import Mapping, Sequence

from spamfilter.errors import printable
from spamfilter.verdict import Verdict

MAX_LOGGED_CHARS = 200  # of one text from a message
MAX_LOGGED_RECIPIENTS = 20


def log_line(
    scan_id: str,
    sender: str,
    recipients: Sequence[str],
    verdicts: Sequence[Verdict],
    size: int,
    details: Mapping[str, str],
) -> str:
    """There is a verdict for each recipient, or none if the message was not scanned."""
    addressed: dict[str, list[str]] = {} if verdicts else {"action=unscanned": list(recipients)}
    for verdict, recipient in zip(verdicts, recipients, strict=False):
        reasons = ",".join(f"{name}({points:.1f})" for name, points in verdict.reasons) or "none"
        outcome = f"action={verdict.action} score={verdict.shown_score} reasons={reasons}"
        addressed.setdefault(outcome, []).append(recipient)
    words = [f"{outcome} to={_listed(group)}" for outcome, group in addressed.items()]
    words.append(f"from={_quoted(sender)}")
    if verdicts:
        evidence = verdicts[0].evidence
        words.append(f"client={evidence.senders.client or 'unknown'}")
        words.append(f"subject={_quoted(evidence.subject)}")
    stated = (f"{name}={_quoted(value)}" for name, value in details.items() if value)
    return " ".join([scan_id, *words, f"size={size}", *stated])


def _quoted(text: str) -> str:
    escaped = text[:MAX_LOGGED_CHARS].replace("\\", "\\\\").replace('"', '\\"')
    return f'"{printable(escaped)}"'


def _listed(recipients: Sequence[str]) -> str:
    more = len(recipients) - MAX_LOGGED_RECIPIENTS
    shown = ",".join(map(_quoted, recipients[:MAX_LOGGED_RECIPIENTS]))
    return f"{shown},+{more}" if more > 0 else shown
