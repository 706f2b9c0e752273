"""Automatic learning: the filter teaches itself the mail that leaves no doubt."""

import logging

from spamfilter.errors import MAX_LOGGED_CHARS
from spamfilter.learners.protocol import Label
from spamfilter.mail.saved import SavedMessage
from spamfilter.service.filter import Filter
from spamfilter.service.teacher import Outcome, Teacher
from spamfilter.store.lessons import Lesson, Origin, Via
from spamfilter.verdict import OVERLAY_PREFIX, Verdict

MIN_SPAM_SCORE = 10.0
MIN_SPAM_RULE_POINTS = 3.0  # or the learner would only confirm itself
MAX_HAM_SCORE = 1.0
KEPT_LESSONS = 2_000  # of each class
# Forgetting can mean fitting a learner afresh, so it is done for many lessons at once.
_SPARE_LESSONS = 100

log = logging.getLogger(__name__)


def clear_label(verdict: Verdict) -> Label | None:
    evidence = verdict.evidence
    if evidence.is_partial or evidence.precedent or any(hit.is_decree for hit in verdict.hits):
        return None
    if verdict.is_acquainted or any(hit.name.startswith(OVERLAY_PREFIX) for hit in verdict.hits):
        return None
    if verdict.label is Label.SPAM:
        rule_points = sum(hit.points for hit in verdict.hits)
        is_clear = verdict.score >= MIN_SPAM_SCORE and rule_points >= MIN_SPAM_RULE_POINTS
    else:
        is_known = verdict.learner_points is not None
        is_suspect = any(hit.points > 0 for hit in verdict.hits)
        is_clear = is_known and not is_suspect and verdict.score <= MAX_HAM_SCORE
    return verdict.label if is_clear else None


class SelfTeacher:
    def __init__(self, teacher: Teacher, spam_filter: Filter) -> None:
        self._filter = spam_filter
        self._teacher = teacher

    def consider(self, raw: bytes) -> None:
        message = SavedMessage(raw)
        material = self._teacher.prepare(message)
        with self._teacher.transaction():
            # Judged again: a sender can wrap mail so that a lesson reads another message.
            verdict = self._filter.verdict(self._filter.scan_saved(message))
            if not (label := clear_label(verdict)):
                return
            outcome = self._teacher.learn(material, Lesson(label, Origin.AUTOMATIC, via=Via.DAEMON))
            self._teacher.forget_automatic(label, KEPT_LESSONS, _SPARE_LESSONS)
        if outcome is not Outcome.UNCHANGED:
            message_id = "".join(message.mail.header("message-id"))[:MAX_LOGGED_CHARS]
            log.info("learned automatically as %s: message_id=%r", label, message_id)
