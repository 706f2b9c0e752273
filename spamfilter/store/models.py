"""A model in the database: a snapshot of its arrays, and the steps taken since."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, Table, bindparam, func, select

from spamfilter.errors import UserError
from spamfilter.learners.course import Changes, Course, Standing
from spamfilter.learners.model import Model, Summary
from spamfilter.learners.protocol import Label, Step
from spamfilter.learners.threshold import HamScores
from spamfilter.store.database import Subject, latest_change
from spamfilter.store.packing import pack_arrays, pack_features, unpack_arrays, unpack_features
from spamfilter.store.tables import models, snapshots, standings, steps

# Replaying this many takes about as long as reading a snapshot.
STEPS_BETWEEN_SNAPSHOTS = 1_000

_Row = dict[str, Any]
_REVISION = select(models.c.revision).where(models.c.model == bindparam("name"))


class StoredModel:
    """Keeps a model in memory in step with the database, in both directions."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._revision: int | None = None  # None: what is in memory cannot be built on

    def invalidate(self) -> None:
        self._revision = None

    def is_behind(self, connection: Connection) -> bool:
        """Whether memory differs from the database."""
        return self._stored_revision(connection) != self._revision

    def is_stale(self, connection: Connection) -> bool:
        """Whether the database holds lessons that this model has not been taught."""
        return self._stored_revision(connection) < latest_change(connection, Subject.LESSONS)

    def catch_up(self, connection: Connection) -> None:
        known, self._revision = self._revision, None  # until this has succeeded
        revision, name = self._stored_revision(connection), self.model.key
        mine = snapshots.c.model == name
        snapshot_revision = connection.scalar(select(snapshots.c.revision).where(mine)) or 0
        if known is None or not snapshot_revision <= known <= revision:
            self._restore(connection.scalar(select(snapshots.c.arrays).where(mine)))
            known = snapshot_revision
        self._replay(connection, after=known)
        self.model.summary = read_summary(connection, name)
        self._revision = revision

    def start_afresh(self, connection: Connection) -> None:
        self._restore(None)
        self._replace(connection, standings, [])

    def read_standings(self, connection: Connection) -> dict[int, Standing]:
        mine = standings.c.model == self.model.key
        rows = connection.execute(select(standings).where(mine).order_by(standings.c.position))
        return {
            row.message_id: Standing(row.position, Label(row.label), row.weight, row.prior_score)
            for row in rows
        }

    def save(self, connection: Connection, course: Course, revision: int) -> None:
        changes = course.finish()
        self._save_steps(connection, changes, revision)
        self._save_standings(connection, changes.standings, course.standings)
        row = {"revision": revision, "summary": vars(self.model.summary)}
        self._replace(connection, models, [row])
        self._revision = revision

    def _stored_revision(self, connection: Connection) -> int:
        return connection.scalar(_REVISION, {"name": self.model.key}) or 0

    def _restore(self, snapshot: bytes | None) -> None:
        if snapshot is None:
            for array in self.model.arrays.values():
                array.fill(0)
            return
        try:
            unpack_arrays(snapshot, into=self.model.arrays)
        except (zipfile.BadZipFile, zlib.error, ValueError, LookupError, EOFError) as error:
            raise self._damaged(error) from error

    def _replay(self, connection: Connection, after: int) -> None:
        newer = (steps.c.model == self.model.key) & (steps.c.revision > after)
        query = select(steps).where(newer).order_by(steps.c.revision, steps.c.position)
        for row in connection.execute(query):
            try:
                step = Step(unpack_features(row.features), Label(row.label), row.weight)
                self.model.learners[row.learner].apply(step)
            except (zlib.error, ValueError, LookupError) as error:
                raise self._damaged(error) from error

    def _damaged(self, error: Exception) -> UserError:
        what = f"the {self.model.key} model is damaged ({error})"
        return UserError(f"database: {what}; run `spamfilter db rebuild`")

    def _save_steps(self, connection: Connection, changes: Changes, revision: int) -> None:
        earlier = connection.scalar(select(func.count()).where(steps.c.model == self.model.key))
        if changes.needs_snapshot or (earlier or 0) + len(changes.steps) > STEPS_BETWEEN_SNAPSHOTS:
            snapshot = {"revision": revision, "arrays": pack_arrays(self.model.arrays)}
            self._replace(connection, snapshots, [snapshot])
            self._replace(connection, steps, [])
            return
        rows = []
        for position, (learner, (features, label, weight)) in enumerate(changes.steps):
            read = {group: features[group] for group in self.model.learners[learner].groups}
            row = {"revision": revision, "position": position, "learner": learner}
            rows.append(row | {"label": label, "weight": weight, "features": pack_features(read)})
        self._insert(connection, steps, rows)

    def _save_standings(
        self, connection: Connection, changed: Iterable[int], current: dict[int, Standing]
    ) -> None:
        mine = standings.c.model == self.model.key
        delete = standings.delete().where(mine & (standings.c.message_id == bindparam("number")))
        if numbers := [{"number": number} for number in changed]:
            connection.execute(delete, numbers)
        rows = [{"message_id": it, **current[it]._asdict()} for it in changed if it in current]
        self._insert(connection, standings, rows)

    def _replace(self, connection: Connection, table: Table, rows: Sequence[_Row]) -> None:
        connection.execute(table.delete().where(table.c.model == self.model.key))
        self._insert(connection, table, rows)

    def _insert(self, connection: Connection, table: Table, rows: Sequence[_Row]) -> None:
        if rows:
            connection.execute(table.insert().values(model=self.model.key), rows)


def remove_models(connection: Connection, but: str) -> None:
    """Each is rebuilt when it is next used."""
    for table in (models, snapshots, steps, standings):
        connection.execute(table.delete().where(table.c.model != but))


def read_summary(connection: Connection, name: str) -> Summary:
    if not (stored := connection.scalar(select(models.c.summary).where(models.c.model == name))):
        return Summary()
    total, highest = stored["ham_scores"]
    return Summary(
        lessons={label: stored["lessons"][label] for label in Label},
        rules_fired=Counter(stored["rules_fired"]),
        ham_scores=HamScores(total, tuple(highest)),
        lessons_at_last_fit=stored["lessons_at_last_fit"],
    )
