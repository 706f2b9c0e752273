"""`learn`, `forget` and `stats`."""

import json
from collections.abc import Sequence
from contextlib import closing
from dataclasses import asdict

import click

from spamfilter.cli.common import (
    LabelledPaths,
    Reading,
    labelled_readings,
    say,
    settings,
    still_needs,
    waiting,
)
from spamfilter.errors import UserError


@click.command(cls=LabelledPaths)
@click.option("--spam", multiple=True, metavar="PATH...", help="Mail to learn as spam.")
@click.option("--ham", multiple=True, metavar="PATH...", help="Mail to learn as good mail.")
def learn(spam: Sequence[str], ham: Sequence[str]) -> None:
    """Teach spam or ham.

    Teaching a message again changes nothing, and the other label replaces the lesson.
    """
    from spamfilter.service.filter import untaught_filter
    from spamfilter.service.teacher import Outcome, Teacher, origin_of
    from spamfilter.store.database import Store
    from spamfilter.store.lessons import Lesson

    readings = labelled_readings(spam, ham)
    spam_filter = untaught_filter(settings())
    taught = 0
    with closing(Store(spam_filter.config.database)) as store:
        teacher = Teacher(store, spam_filter)
        for label, reading in readings.items():
            lesson = Lesson(label, origin_of(reading.sources))
            shown = reading.with_progress(f"Learning {label}")
            outcomes = teacher.learn_all((message, lesson) for _, message in shown)
            taught += outcomes.total()
            say(
                f"{label.title()}: {outcomes[Outcome.NEW]:,} learned, "
                f"{outcomes[Outcome.CORRECTED]:,} corrected, "
                f"{outcomes[Outcome.UNCHANGED]:,} already known, {reading.skipped:,} skipped."
            )
        with waiting("Going over all lessons"):
            teacher.finish_import()
    if not taught and any(reading.skipped for reading in readings.values()):
        raise UserError("no message could be read")
    if taught and (needed := spam_filter.model.summary.lessons_needed):
        say(f"The learner {still_needs(needed)}.")


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
def forget(paths: Sequence[str]) -> None:
    """Take lessons back, and delete what was kept of their messages."""
    from spamfilter.service.filter import untaught_filter
    from spamfilter.service.teacher import Outcome, Teacher
    from spamfilter.store.database import Store

    spam_filter = untaught_filter(settings())
    reading = Reading(paths)
    with closing(Store(spam_filter.config.database, create=False)) as store:
        shown = reading.with_progress("Forgetting")
        outcomes = Teacher(store, spam_filter).forget_all(message for _, message in shown)
    if not outcomes and reading.skipped:
        raise UserError("no message could be read")
    say(
        f"{outcomes[Outcome.FORGOTTEN]:,} forgotten, {outcomes[Outcome.UNKNOWN]:,} never taught, "
        f"{reading.skipped:,} skipped."
    )


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def stats(as_json: bool) -> None:
    """Show what has been taught."""
    from spamfilter.service.statistics import read_statistics

    figures = read_statistics(settings())
    if as_json:
        click.echo(json.dumps(asdict(figures)))
        return
    needed = figures.lessons_needed
    state = still_needs(needed.items()) if any(needed.values()) else "ready"
    threshold = figures.threshold
    percent = threshold.false_positive_rate * 100
    placed = f"placed from {threshold.ham_scored:,} imported ham"
    if threshold.ham_needed:
        placed = f"too little ham to know if that holds: import {threshold.ham_needed:,} more"
    rows = {
        "Database": figures.database,
        "Learner": f"{figures.learner}, {state}",
        "Lessons": ", ".join(f"{count:,} {label}" for label, count in figures.lessons.items()),
        "Counted": ", ".join(f"{count:,} {label}" for label, count in figures.counted.items()),
        "Automatic": ", ".join(f"{count:,} {label}" for label, count in figures.automatic.items()),
        "Features": f"{figures.features:,}",
        "Threshold": f"to tag {percent:g}% of ham; {placed}",
        "List entries": f"{figures.list_entries:,}",
    }
    for name, value in rows.items():
        say(f"{name + ':':<14}{value}")
