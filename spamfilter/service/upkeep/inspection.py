"""`db check`, whether the file is whole and all in it agrees; and its remedy, `db rebuild`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection

from spamfilter.errors import UserError
from spamfilter.learners.model import untaught_model
from spamfilter.learners.protocol import Step, Training
from spamfilter.service.categories import SORTER_NAME, load_sorter
from spamfilter.service.examples import features_of
from spamfilter.service.filter import Filter
from spamfilter.service.trainer import Trainer
from spamfilter.store import held, lessons
from spamfilter.store.database import Store, Subject, record_change
from spamfilter.store.fitted import fitted_names, read_fitted, unpack_fitted
from spamfilter.store.models import StoredModel, remove_models
from spamfilter.store.user_lessons import note_change

_RESTORE = "Restore a backup, with `spamfilter db restore`."
_REBUILD = "Run `spamfilter db rebuild`."


class Problem(NamedTuple):
    text: str
    remedy: str


def find_problems(store: Store, spam_filter: Filter) -> list[Problem]:
    """It only reads, and holds up no one."""
    if damage := store.backend.find_damage():
        return [Problem(it, _RESTORE) for it in damage]
    with store.reading() as connection:
        found = [*_of_lessons(connection)] or [*_of_model(connection, spam_filter)]
        found += _of_fitted(connection)
        if lost := held.find_mismatched(connection):
            text = f"the quarantine and the history differ about {', '.join(lost[:10])}"
            found.append(Problem(text, _RESTORE))
        if cut := held.find_cut(connection):
            found.append(Problem(f"held mail is not whole: {', '.join(cut[:10])}", _RESTORE))
    return found


def rebuild(store: Store, spam_filter: Filter) -> int:
    """From the lessons alone. Returns how many of those it dropped, as they cannot be read."""
    with store.reading() as connection:
        unreadable = lessons.find_unreadable(connection)
    if unreadable:
        with store.writing() as connection:
            names = {name for it in unreadable for name in lessons.drop_message(connection, it)}
            note_change(connection, names, record_change(connection, Subject.LESSONS))
    with Trainer(store, spam_filter).transaction(afresh=True) as connection:
        remove_models(connection, but=spam_filter.model.key)
    load_sorter(store, spam_filter)
    return len(unreadable)


def _of_lessons(connection: Connection) -> Iterator[Problem]:
    if damaged := len(lessons.find_unreadable(connection)):
        remedy = "Restore a backup, or drop them with `spamfilter db rebuild`."
        yield Problem(f"{damaged:,} of the taught messages cannot be read", remedy)


def _of_model(connection: Connection, spam_filter: Filter) -> Iterator[Problem]:
    stored = StoredModel(model := untaught_model(spam_filter.config, spam_filter.lens))
    if stored.is_stale(connection):
        return  # the next command builds it
    try:
        stored.catch_up(connection)
    except UserError:
        yield Problem(f"the model of {model.name} is damaged", _REBUILD)
        return
    standings = stored.read_standings(connection)
    labels = {number: it.label for number, it in lessons.read_deciding_lessons(connection).items()}
    if labels != {number: it.label for number, it in standings.items()}:
        yield Problem(f"the model of {model.name} has other lessons than the store", _REBUILD)
        return
    counting = [it for it in model.learners.values() if it.training is not Training.FITS]
    for number, standing in standings.items():
        if standing.weight and counting:
            features = features_of(lessons.read_one_kept(connection, number), spam_filter.lens)
            for learner in counting:
                learner.apply(Step(features, standing.label, -standing.weight))
    if any(np.any(array) for it in counting for array in it.arrays.values()):
        yield Problem(f"the counts of {model.name} are not the sum of its lessons", _REBUILD)


def _of_fitted(connection: Connection) -> Iterator[Problem]:
    for name in fitted_names(connection):
        try:
            unpack_fitted(read_fitted(connection, name))
        except ValueError:
            remedy = f"Run `spamfilter train --learner {name}`."
            yield Problem(
                f"the model of {name} is damaged", _REBUILD if name == SORTER_NAME else remedy
            )
