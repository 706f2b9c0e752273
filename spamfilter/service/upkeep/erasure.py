"""`db erase` and `db rebuild`."""

from collections import Counter

from spamfilter.config.learning import LearnerName
from spamfilter.service.access import Access
from spamfilter.service.categories import load_sorter
from spamfilter.service.filter import Filter
from spamfilter.service.teacher import Teacher
from spamfilter.service.trainer import Trainer
from spamfilter.store import erasing
from spamfilter.store.database import Store
from spamfilter.store.sqlite import SqliteFile


def erase_user(store: Store, spam_filter: Filter, user: str) -> Counter[str]:
    """Returns how much of each kind there was. If it is cut off, it can be run again."""

    def is_theirs(name: str) -> bool:
        return "@" in name and spam_filter.users.name_of(name) == user

    Access(store, spam_filter.config.web).revoke_links(user)
    erased = Counter(lessons=Teacher(store, spam_filter).undo(user))
    with store.writing() as connection:
        erased.update(erasing.erase_choices(connection, is_theirs))
        erased.update(erasing.erase_mail(connection, is_theirs))
        if erased["lessons"]:  # some name their lessons, and the others have their words
            erasing.erase_models(connection, but=[spam_filter.model.key])
            erased["trained models"] = erasing.erase_fitted(connection, list(LearnerName))
    load_sorter(store, spam_filter)
    if isinstance(store.backend, SqliteFile):
        store.backend.empty_log()
    return +erased


def rebuild(store: Store, spam_filter: Filter) -> None:
    """From the lessons alone, however damaged the models are."""
    with Trainer(store, spam_filter).transaction(afresh=True) as connection:
        erasing.erase_models(connection, but=[spam_filter.model.key])
    load_sorter(store, spam_filter)
