"""Counts of messages by the hour, and the verdicts that people have corrected."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, Double, cast, func, select

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.learners.protocol import Label
from spamfilter.store.bulk import BulkInsert
from spamfilter.store.clock import Clock
from spamfilter.store.history import SEVERITY, Disposition, Line, Record
from spamfilter.store.lessons import SPAM_AXIS, Origin
from spamfilter.store.tables import history, lessons, messages, scans, tallies

HOUR_SECONDS = 3_600
SCORE_RANGE = range(-10, 21)  # those beyond it are counted at its ends
MAX_CORRECTIONS = 20_000  # the latest

_SCORE_KINDS = {Label.HAM: "ham score", Label.SPAM: "spam score"}
_RULE_KINDS = {Label.HAM: "ham rule", Label.SPAM: "spam rule"}
_ADD_UP = BulkInsert(tallies, ("kind", "hour", "name", "messages"), adding=["messages"])
_BY_PERSON = (lessons.c.source == Origin.PERSON) & (lessons.c.axis == SPAM_AXIS)


class Correction(NamedTuple):
    time: float  # of the message
    label: Label  # the right one
    verdict: int
    evidence: bytes


def add_tallies(connection: Connection, records: Iterable[Record]) -> None:
    """Each message counts once, by what happened for the recipient who fared best."""
    counts: Counter[tuple[str, int, str]] = Counter()
    for record in records:
        hour, line = int(record.time // HOUR_SECONDS), min(record.lines, key=_severity)
        if line.action == Disposition.QUARANTINE and not line.username:
            continue  # a login's, of which the mail that leaves is not counted either
        counts["action", hour, line.action] += 1
        if line.label and line.score is not None and line.action != Disposition.DEFER:
            label = Label(line.label)
            score = min(max(math.floor(line.score), SCORE_RANGE[0]), SCORE_RANGE[-1])
            counts[_SCORE_KINDS[label], hour, str(score)] += 1
            for name in record.rules:
                counts[_RULE_KINDS[label], hour, name] += 1
    _ADD_UP.run(connection, [(*key, count) for key, count in sorted(counts.items())])


def read_volume(connection: Connection, since: float) -> list[tuple[float, Disposition, int]]:
    """For the start of each hour."""
    recent = (tallies.c.kind == "action") & (tallies.c.hour >= since // HOUR_SECONDS)
    rows = connection.execute(select(tallies).where(recent, tallies.c.name.in_(Disposition)))
    return [(row.hour * HOUR_SECONDS, Disposition(row.name), row.messages) for row in rows]


def read_scores(connection: Connection, label: Label, since: float) -> dict[int, int]:
    sums = _sums(connection, _SCORE_KINDS[label], since)
    return {int(name): count for name, count in sums.items()}


def read_rule_hits(connection: Connection, label: Label, since: float) -> dict[str, int]:
    return _sums(connection, _RULE_KINDS[label], since)


def read_corrections(connection: Connection, since: float) -> list[Correction]:
    """Where the recipient or the administrator has taught the opposite of the verdict."""
    # From the lessons, which are few. An expression has no index to tempt the planner elsewhere.
    taught = (
        select(messages.c.identity, lessons.c.username, lessons.c.label)
        .join_from(lessons, messages)
        .where(_BY_PERSON & (lessons.c.time >= since))
        .order_by(lessons.c.time.desc())
        .limit(MAX_CORRECTIONS)
        .subquery()
    )
    is_theirs = (taught.c.username == ADMINISTRATOR) | (
        taught.c.username == history.c.username + ""
    )
    query = (
        select(history.c.time, taught.c.label, history.c.verdict, scans.c.evidence, history.c.id)
        .join_from(taught, history, history.c.identity == taught.c.identity)
        .join(scans, (scans.c.time == history.c.time) & (scans.c.id == history.c.id))
        .where(is_theirs, history.c.label != taught.c.label, history.c.action != Disposition.DEFER)
        .where(history.c.time + 0 >= since)
    )
    rows = {row.id: row for row in connection.execute(query)}.values()
    return [Correction(row.time, Label(row.label), row.verdict, row.evidence) for row in rows]


def expire(connection: Connection, clock: Clock, seconds: float) -> None:
    end_of_hour = (cast(tallies.c.hour, Double) + 1) * HOUR_SECONDS
    connection.execute(tallies.delete().where(clock.is_older(end_of_hour, seconds)))


def _sums(connection: Connection, kind: str, since: float) -> dict[str, int]:
    recent = (tallies.c.kind == kind) & (tallies.c.hour >= since // HOUR_SECONDS)
    query = select(tallies.c.name, func.sum(tallies.c.messages)).where(recent)
    return {name: int(total) for name, total in connection.execute(query.group_by(tallies.c.name))}


def _severity(line: Line) -> tuple[int, float]:
    return SEVERITY[line.action], abs(line.score or 0)
