"""`evaluate`."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from spamfilter.cli.common import (
    LabelledPaths,
    Reading,
    counted,
    labelled_readings,
    progress,
    say,
    settings,
    warn,
)
from spamfilter.errors import UserError

if TYPE_CHECKING:
    from spamfilter.config import LearnerName
    from spamfilter.evaluation.arrival import Arrivals
    from spamfilter.evaluation.run import Labelled

_OUTPUT = click.Path(path_type=Path, dir_okay=False, readable=False, writable=True)


@click.command(cls=LabelledPaths)
@click.argument("index", type=click.Path(path_type=Path), required=False)
@click.option("--spam", multiple=True, metavar="PATH...", help="Spam, instead of an INDEX.")
@click.option("--ham", multiple=True, metavar="PATH...", help="Good mail, instead of an INDEX.")
@click.option("--learner", "names", multiple=True, metavar="NAME,...", help="Compare; or all.")
@click.option("--untaught", is_flag=True, help="Teach nothing, as on the first day.")
@click.option("--scores", type=_OUTPUT, metavar="OUT", help="Write the first learner's scores.")
@click.option("--report", type=_OUTPUT, metavar="FILE", help="Write an HTML report.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each learner.")
def evaluate(
    index: Path | None,
    spam: Sequence[str],
    ham: Sequence[str],
    names: Sequence[str],
    untaught: bool,
    scores: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    """Measure accuracy, in a throw-away store.

    Each message is scored, and then taught, in order of arrival. INDEX has a line for each:
    spam or ham, and then its path.
    """
    from spamfilter.evaluation import metrics, run, summary
    from spamfilter.evaluation.report import html_report

    if bool(index) == bool(spam or ham):
        raise click.UsageError("name either an INDEX, or --spam and --ham")
    _check_outputs(index, scores, report)
    config = settings()
    learners = _learners(names) or [config.learner]
    assessments = []
    with ExitStack() as stack:
        mail = _Indexed(index) if index else _by_arrival(spam, ham, stack)
        for learner in learners:
            shown = progress(mail, f"Evaluating {learner}", len(mail))
            results = list(
                run.evaluate(replace(config, learner=learner), shown, teach=not untaught)
            )
            if not results:
                raise UserError("no message could be read")
            assessments.append(metrics.assess(learner, results, was_taught=not untaught))
    notes = list(summary.notes_on(assessments[0], untaught))
    if as_json:
        click.echo("\n".join(map(summary.as_json, assessments)))
    else:
        for line in (*notes, *(line for it in assessments for line in summary.as_text(it))):
            say(line)
    if scores:
        _write(scores, summary.as_scores(assessments[0]))
    if report:
        _write(report, html_report(assessments, notes))


def _check_outputs(index: Path | None, *outputs: Path | None) -> None:
    """Before the long work."""
    taken = {index.resolve()} if index else set()
    for output in filter(None, outputs):
        if not output.parent.is_dir():
            raise UserError(f"{output.parent}: no such folder")
        if output.resolve() in taken:
            raise UserError(f"{output} is named twice")
        taken.add(output.resolve())


def _write(file: Path, text: str) -> None:
    try:
        file.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"{file}: {error.strerror}") from error


def _learners(given: Sequence[str]) -> list[LearnerName]:
    from spamfilter.config import LearnerName

    names = " ".join(given).replace(",", " ").lower().split()
    if unknown := [name for name in names if name not in ("all", *LearnerName)]:
        raise UserError(f"--learner: {unknown[0]} is not all, or one of {', '.join(LearnerName)}")
    return list(LearnerName if "all" in names else dict.fromkeys(map(LearnerName, names)))


class _Indexed:
    def __init__(self, index: Path) -> None:
        from spamfilter.evaluation.index import read_index

        self._listed = read_index(index)

    def __len__(self) -> int:
        return len(self._listed)

    def __iter__(self) -> Iterator[Labelled]:
        from spamfilter.evaluation.run import Labelled

        for label, name, path in self._listed:
            try:
                reading = Reading([str(path.absolute())])
            except UserError as error:
                warn(f"Skipped {error}")
            else:
                yield from (Labelled(label, name, message) for _, message in reading)


def _by_arrival(spam: Sequence[str], ham: Sequence[str], stack: ExitStack) -> Arrivals:
    from spamfilter.evaluation.arrival import Arrivals
    from spamfilter.evaluation.run import Labelled

    readings = labelled_readings(spam, ham)
    mail = (
        Labelled(label, name, message)
        for label, reading in readings.items()
        for name, message in reading.with_progress(f"Reading {label}")
    )
    try:
        arrivals = Arrivals(mail, stack.enter_context(tempfile.TemporaryFile()))  # noqa: SIM115
    except OSError as error:
        raise UserError(f"{tempfile.gettempdir()}: {error.strerror}; set TMPDIR") from error
    if arrivals.copies:
        warn(f"Left out {counted(arrivals.copies, 'message')} that had been read before.")
    if arrivals.undated:
        warn(f"Put {counted(arrivals.undated, 'message')} without a date last.")
    return arrivals
