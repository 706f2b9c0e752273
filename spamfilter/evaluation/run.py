"""Scores each message and then teaches it, as mail would arrive at a site."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from spamfilter.config import Config
from spamfilter.learners.protocol import Label
from spamfilter.mail.saved import SavedMessage
from spamfilter.mail.text import single_spaced
from spamfilter.service.filter import untaught_filter
from spamfilter.service.teacher import Teacher, batches
from spamfilter.store.database import Store
from spamfilter.store.lessons import Lesson, Origin

_SHOWN_SUBJECT_CHARS = 80


class Labelled(NamedTuple):
    label: Label
    name: str
    message: SavedMessage


class Result(NamedTuple):
    label: Label
    score: float
    verdict: Label
    name: str = ""
    subject: str = ""


def evaluate(config: Config, mail: Iterable[Labelled], *, teach: bool = True) -> Iterator[Result]:
    """The site's own store is not touched."""
    spam_filter = untaught_filter(config)
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Store(f"sqlite:///{folder}/lessons.db")) as store,
    ):
        teacher = Teacher(store, spam_filter)
        for batch in batches(mail):
            results = []
            with teacher.transaction():
                for label, name, message in batch:
                    verdict = spam_filter.verdict(spam_filter.scan_saved(message))
                    subject = single_spaced(message.mail.subject[:_SHOWN_SUBJECT_CHARS])
                    results.append(Result(label, verdict.score, verdict.label, name, subject))
                    if teach:
                        teacher.learn(teacher.prepare(message), Lesson(label, Origin.IMPORT))
            yield from results
