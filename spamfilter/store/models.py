"""A model in the database: a snapshot of its arrays, and the steps taken since."""

import zipfile
import zlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, select

from spamfilter.errors import UserError
from spamfilter.learners.course import Course, Standing
from spamfilter.learners.model import Model, Summary
from spamfilter.learners.protocol import Label, Step
from spamfilter.store.packing import pack_arrays, pack_features, unpack_arrays, unpack_features
from spamfilter.store.tables import models, snapshots, standings, steps

# Replaying this many takes about as long as reading a snapshot.
STEPS_BETWEEN_SNAPSHOTS = 1_000

_Row = dict[str, Any]
_POSITION = select(models.c.generation, models.c.revision).where(
    models.c.learner == bindparam("learner")
)


class StoredModel:
    """Keeps a model in memory in step with the database, in both directions."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._generation: int | None = None  # None: what is in memory cannot be built on
        self._revision = 0

    def invalidate(self) -> None:
        self._generation = None

    def is_behind(self, connection: Connection) -> bool:
        return self._position(connection) != (self._generation, self._revision)

    def catch_up(self, connection: Connection) -> None:
        generation, revision = self._position(connection)
        can_build_on = generation == self._generation and revision >= self._revision
        self.invalidate()  # until this has succeeded
        mine = snapshots.c.learner == self.model.name
        snapshot_revision = connection.scalar(select(snapshots.c.revision).where(mine)) or 0
        if not can_build_on or snapshot_revision > self._revision:
            self._restore(connection.scalar(select(snapshots.c.arrays).where(mine)))
            self._revision = snapshot_revision
        self._replay(connection)
        name = self.model.name
        summary = connection.scalar(select(models.c.summary).where(models.c.learner == name))
        self.model.summary = _summary(summary) if summary else Summary()
        self._generation, self._revision = generation, revision

    def read_standings(self, connection: Connection) -> dict[int, Standing]:
        rows = connection.execute(select(standings).where(standings.c.learner == self.model.name))
        return {
            row.message_id: Standing(Label(row.label), row.weight, row.prior_score) for row in rows
        }

    def save(self, connection: Connection, course: Course, revision: int) -> None:
        self._save_steps(connection, course.steps, revision)
        self._save_standings(connection, course)
        course.steps, course.changed = [], set()
        self._generation, self._revision = self._generation or 1, revision
        summary = {"lessons": self.model.summary.lessons}
        row = {"generation": self._generation, "revision": revision, "summary": summary}
        self._replace(connection, models, [row])

    def _position(self, connection: Connection) -> tuple[int, int]:
        row = connection.execute(_POSITION, {"learner": self.model.name}).first()
        return (row.generation, row.revision) if row else (0, 0)

    def _restore(self, snapshot: bytes | None) -> None:
        arrays = self.model.learner.arrays
        if snapshot is None:
            for array in arrays.values():
                array.fill(0)
            return
        try:
            unpack_arrays(snapshot, into=arrays)
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
            raise UserError(f"database: the {self.model.name} model is damaged: {error}") from error

    def _replay(self, connection: Connection) -> None:
        newer = (steps.c.learner == self.model.name) & (steps.c.revision > self._revision)
        query = select(steps).where(newer).order_by(steps.c.revision, steps.c.position)
        for row in connection.execute(query):
            step = Step(unpack_features(row.features), Label(row.label), row.weight)
            self.model.learner.apply(step)

    def _save_steps(self, connection: Connection, taken: Sequence[Step], revision: int) -> None:
        name = self.model.name
        earlier = connection.scalar(select(func.count()).where(steps.c.learner == name)) or 0
        if earlier + len(taken) > STEPS_BETWEEN_SNAPSHOTS:
            snapshot = {"revision": revision, "arrays": pack_arrays(self.model.learner.arrays)}
            self._replace(connection, snapshots, [snapshot])
            self._replace(connection, steps, [])
            return
        rows = [
            {
                "revision": revision,
                "position": position,
                "label": step.label,
                "weight": step.weight,
                "features": pack_features(step.features),
            }
            for position, step in enumerate(taken)
        ]
        self._insert(connection, steps, rows)

    def _save_standings(self, connection: Connection, course: Course) -> None:
        if not course.changed:
            return
        mine = standings.c.learner == self.model.name
        delete = standings.delete().where(mine & (standings.c.message_id == bindparam("number")))
        connection.execute(delete, [{"number": number} for number in course.changed])
        rows = [
            {"message_id": number, **course.standings[number]._asdict()}
            for number in course.changed
            if number in course.standings
        ]
        self._insert(connection, standings, rows)

    def _replace(self, connection: Connection, table: Table, rows: Sequence[_Row]) -> None:
        connection.execute(table.delete().where(table.c.learner == self.model.name))
        self._insert(connection, table, rows)

    def _insert(self, connection: Connection, table: Table, rows: Sequence[_Row]) -> None:
        if rows:
            connection.execute(table.insert().values(learner=self.model.name), rows)


def _summary(stored: dict[str, dict[str, int]]) -> Summary:
    return Summary({label: stored["lessons"][label] for label in Label})
