"""What the store holds, in figures."""

from dataclasses import dataclass

from spamfilter.config import Config
from spamfilter.learners.model import untaught_model
from spamfilter.learners.protocol import Label
from spamfilter.store.database import Store
from spamfilter.store.list_entries import read_entries
from spamfilter.store.models import StoredModel


@dataclass(frozen=True)
class Statistics:
    database: str
    learner: str
    lessons: dict[Label, int]
    counted: dict[Label, int]
    lessons_needed: dict[Label, int]
    features: int
    list_entries: int


def read_statistics(config: Config) -> Statistics:
    store = Store(config.database, create=False)
    stored = StoredModel(untaught_model(config.learner))
    with store.reading() as connection:
        stored.catch_up(connection)
        counted = [it.label for it in stored.read_standings(connection).values() if it.weight]
        list_entries = len(read_entries(connection))
    model = stored.model
    return Statistics(
        database=store.name,
        learner=model.name,
        lessons=model.summary.lessons,
        counted={label: counted.count(label) for label in Label},
        lessons_needed=dict.fromkeys(Label, 0) | dict(model.summary.lessons_needed),
        features=model.learner.known_features(),
        list_entries=list_entries,
    )
