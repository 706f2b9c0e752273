"""The learners that are fitted from all lessons at once, by `train`.

Each imports its libraries only where it uses them. Most need them only to be fitted.
"""

import importlib
from typing import NamedTuple

from spamfilter.config.learning import LearnerName
from spamfilter.errors import UserError, missing_extra
from spamfilter.learners.batch.base import BatchLearner


class _Place(NamedTuple):
    module: str
    name: str
    extra: str = ""


_PLACES = {
    LearnerName.SVM: _Place("svm", "Svm", "svm"),
    LearnerName.KNN: _Place("knn", "NearestLessons"),
    LearnerName.GAUSSIAN: _Place("gaussian", "Gaussian"),
    LearnerName.WORD_VECTORS: _Place("mean_vector", "MeanVector", "vectors"),
    LearnerName.DOC2VEC: _Place("paragraphs", "ParagraphVectors", "vectors"),
    LearnerName.CNN: _Place("cnn", "Cnn", "cnn"),
    LearnerName.SENTENCE: _Place("sentence", "SentenceEncoder", "sentence"),
}
_INCREMENTAL = _Place("frozen", "Frozen")


def batch_learner(name: LearnerName) -> type[BatchLearner]:
    place = _PLACES.get(name, _INCREMENTAL)
    kind: type[BatchLearner] = getattr(
        importlib.import_module(f"{__name__}.{place.module}"), place.name
    )
    return kind


def lacking_library(name: LearnerName, error: ImportError) -> UserError:
    return missing_extra(name, _PLACES[name].extra, error)
