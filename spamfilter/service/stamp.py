"""A verdict as header fields and as a log line."""

import math
import secrets
import textwrap
from collections.abc import Sequence

from spamfilter import __version__
from spamfilter.config import Config
from spamfilter.errors import printable
from spamfilter.learners.protocol import Label
from spamfilter.mail.edit import Edit
from spamfilter.mail.marks import ID_FIELD, OBSERVED_FIELD
from spamfilter.verdict import Verdict

MAX_STARS = 50
MAX_LOGGED_CHARS = 200  # of one text from a message
MAX_LOGGED_RECIPIENTS = 20

_FOLD_COLUMN = 76


def new_id() -> str:
    return secrets.token_hex(6).upper()


def stamp(
    verdict: Verdict, scan_id: str, config: Config, trace: Sequence[tuple[str, str]] = ()
) -> Edit:
    """The field with the ID comes last: below it, a delivered copy is as it arrived."""
    if config.observe:
        observed = f"{_status(verdict)} action={verdict.action} id={scan_id}"
        return Edit(((OBSERVED_FIELD, _folded(OBSERVED_FIELD, observed)),))
    is_spam = verdict.label is Label.SPAM
    status = f"{_status(verdict)} autolearn=no version={__version__}"
    fields = [
        *trace,
        *([("X-Spam-Flag", "YES")] if is_spam else []),
        ("X-Spam-Status", _folded("X-Spam-Status", status)),
        ("X-Spam-Level", "*" * min(int(verdict.score), MAX_STARS)),
        (ID_FIELD, scan_id),
    ]
    subject_tag = (config.subject_tag or "").strip() if is_spam else ""
    return Edit(tuple(fields), remove_verdicts=True, subject_tag=subject_tag)


def shown_score(verdict: Verdict) -> str:
    """Rounded so that it stays on its own side of the threshold."""
    shown = math.floor(round(verdict.score * 10, 9)) / 10
    if verdict.required is not None and verdict.score < verdict.required <= shown:
        shown -= 0.1
    elif verdict.required is not None and shown < verdict.required <= verdict.score:
        shown += 0.1
    return f"{shown:.1f}"


def log_words(verdicts: Sequence[Verdict], recipients: Sequence[str]) -> str:
    """Where recipients have different verdicts, each is given with those whom it is for."""
    addressed: dict[str, list[str]] = {}
    for verdict, recipient in zip(verdicts, recipients, strict=True):
        reasons = ",".join(f"{name}({points:.1f})" for name, points in _reasons(verdict))
        words = f"action={verdict.action} score={shown_score(verdict)} reasons={reasons or 'none'}"
        addressed.setdefault(words, []).append(recipient)
    evidence = verdicts[0].evidence
    return " ".join(
        [
            *(f"{words} to={_listed(group)}" for words, group in addressed.items()),
            f"from={quoted(evidence.senders.envelope)}",
            f"client={evidence.senders.client or 'unknown'}",
            f"subject={quoted(evidence.subject)}",
        ]
    )


def quoted(text: str) -> str:
    escaped = text[:MAX_LOGGED_CHARS].replace("\\", "\\\\").replace('"', '\\"')
    return f'"{printable(escaped)}"'


def _listed(recipients: Sequence[str]) -> str:
    more = len(recipients) - MAX_LOGGED_RECIPIENTS
    shown = ",".join(map(quoted, recipients[:MAX_LOGGED_RECIPIENTS]))
    return f"{shown},+{more}" if more > 0 else shown


def _reasons(verdict: Verdict) -> list[tuple[str, float]]:
    reasons = [(hit.name, hit.points) for hit in verdict.hits]
    if verdict.evidence.opinion and verdict.learner_points is not None:
        reasons.append((verdict.evidence.opinion.learner.upper(), verdict.learner_points))
    return reasons


def _status(verdict: Verdict) -> str:
    # Mail clients take "No" as a promise that the message is not junk.
    otherwise = "Partial" if verdict.evidence.is_partial else "No"
    answer = "Yes" if verdict.label is Label.SPAM else otherwise
    required = "none" if verdict.required is None else float(verdict.required)
    tests = ", ".join(name for name, _ in _reasons(verdict)) or "none"
    return f"{answer}, score={shown_score(verdict)} required={required} tests={tests}"


def _folded(name: str, value: str) -> str:
    """Folds at spaces, and then takes out those between the names of tests."""
    lines = textwrap.wrap(
        f"{name}: {value}", _FOLD_COLUMN, break_long_words=False, break_on_hyphens=False
    )
    answer, _, rest = "\r\n\t".join(lines).removeprefix(f"{name}: ").partition(", ")
    return f"{answer}, {rest.replace(', ', ',')}"
