"""Tells what is old, though the clock may be wrong, or may have been when a row was dated.

A jump of the clock begins a new stretch, and counts as no time. So the store has a running time
of its own, and a row stays while any stretch has shown its date recently by that time.
"""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, and_, func, select

from spamfilter.store.database import upsert
from spamfilter.store.tables import history, stretches

MAX_STEP_SECONDS = 86_400  # more is a jump. The daemon looks at the clock every hour
# Downtime looks like a jump. It counts once the clock has run this long on both sides of it.
BELIEVED_SECONDS = 3 * 86_400

_NOTING_SECONDS = 600  # so that hosts seldom wait for each other's row
_IN_ORDER = select(stretches).order_by(stretches.c.first + stretches.c.shift)


@dataclass
class _Stretch:
    first: float
    last: float
    shift: float

    @property
    def is_believed(self) -> bool:
        return self.last - self.first >= BELIEVED_SECONDS


class Clock:
    """As it stands at one moment, in a transaction that writes."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._now = time.time()
        self._stretches = _read_stretches(connection, self._now)
        if self._stretches:
            self._current = _note(connection, self._stretches, self._now)
        else:  # a store that holds nothing stays empty
            self._current = _Stretch(self._now, self._now, 0)
            self._stretches = [self._current]

    def is_older(self, date: ColumnElement[float], seconds: float) -> ColumnElement[bool]:
        (horizon, _), *recent = self._recent_readings(seconds)
        return and_(date < horizon, *(~date.between(low, high) for low, high in recent))

    def forget_stretches(self, seconds: float) -> None:
        """Once all that is that old has been removed."""
        for stretch in self._stretches:
            if self._reading_before(stretch, seconds) > stretch.last + MAX_STEP_SECONDS:
                self._connection.execute(
                    stretches.delete().where(stretches.c.first == stretch.first)
                )

    def _recent_readings(self, seconds: float) -> Iterator[tuple[float, float]]:
        """Ranges that do not overlap, from the top down. The first has no end."""
        ranges = [
            (self._reading_before(stretch, seconds), stretch.last + MAX_STEP_SECONDS)
            for stretch in self._stretches
        ]
        start, end = max(low for low, _ in ranges), float("inf")
        for low, high in sorted(ranges, key=lambda bounds: -bounds[1]):
            if low > high:
                continue
            if high < start:
                yield start, end
                start, end = low, high
            start = min(start, low)
        yield start, end

    def _reading_before(self, stretch: _Stretch, seconds: float) -> float:
        """What that stretch's clock showed, or would have shown, so long ago."""
        its_now = self._now + self._current.shift - stretch.shift
        is_over = its_now - stretch.last >= BELIEVED_SECONDS
        if is_over and stretch.is_believed and self._current.is_believed:
            its_now = max(its_now, self._now)
        return its_now - seconds


def note_dates(connection: Connection, dates: Iterable[float]) -> None:
    """Before rows with these dates are written."""
    in_order = sorted(dates)
    known = _read_stretches(connection, in_order[0])
    for date in in_order:
        _note(connection, known, date)


def _read_stretches(connection: Connection, now: float) -> list[_Stretch]:
    """In the order in which they began."""
    if known := [_Stretch(*row) for row in connection.execute(_IN_ORDER)]:
        return known
    if (first := connection.scalar(select(func.min(history.c.time)))) is None:
        return []
    # A history from an earlier format.
    last = min(connection.execute(select(func.max(history.c.time))).scalar_one(), now)
    return [_begin(connection, _Stretch(min(first, last), last, 0))]


def _note(connection: Connection, known: list[_Stretch], reading: float) -> _Stretch:
    """Returns the stretch that the reading goes on with, or begins."""
    for stretch in known:
        if abs(reading - stretch.last) <= MAX_STEP_SECONDS:
            if reading > stretch.last + _NOTING_SECONDS:
                stretch.last = reading
                its = (stretches.c.first == stretch.first) & (stretches.c.last < reading)
                connection.execute(stretches.update().where(its).values(last=reading))
            return stretch
    running_time = max((stretch.last + stretch.shift for stretch in known), default=reading)
    known.append(_begin(connection, _Stretch(reading, reading, running_time - reading)))
    return known[-1]


def _begin(connection: Connection, stretch: _Stretch) -> _Stretch:
    insert = upsert(connection.dialect.name, stretches).on_conflict_do_nothing()
    connection.execute(insert, vars(stretch))
    return stretch
