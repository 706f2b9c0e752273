"""`evaluate`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import click

from spamfilter.cli.common import Reading, progress, say, settings, warn
from spamfilter.errors import UserError, printable

if TYPE_CHECKING:
    from spamfilter.evaluation.index import Listed
    from spamfilter.evaluation.run import Labelled


@click.command()
@click.argument("index", type=click.Path(path_type=Path))
@click.option(
    "--scores", type=click.File("w", "utf-8", lazy=True), metavar="OUT", help="Write each score."
)
@click.option("--untaught", is_flag=True, help="Teach nothing, as on the first day.")
def evaluate(index: Path, scores: TextIO | None, untaught: bool) -> None:
    """Measure accuracy, in a throw-away store.

    INDEX has a line for each message, in order of arrival: spam or ham, and then its path.
    Each is scored, and then taught.
    """
    from spamfilter.evaluation import metrics, run
    from spamfilter.evaluation.index import read_index

    config, listed = settings(), read_index(index)
    if scores:
        scores.flush()  # opens it, so that a wrong path shows before the long work
    mail = progress(_messages(listed), "Evaluating", len(listed))
    results = list(run.evaluate(config, mail, teach=not untaught))
    if not results:
        raise UserError(f"{index}: no message could be read")
    if scores:
        for result in results:
            print(*result[:3], printable(result.name), sep="\t", file=scores)
    judged = results if untaught else metrics.after_warm_up(results)
    say(f"Messages: {len(results):,}, of which {len(judged):,} count.")
    for label, mistake in (("ham", "Ham tagged"), ("spam", "Spam missed")):
        wrong = [result.verdict != label for result in judged if result.label == label]
        say(f"{mistake}: {sum(wrong):,} of {len(wrong):,}")
    if (misordered := metrics.misordered_percent(judged)) is not None:
        say(f"(1-AUC)%: {misordered:.4f}")


def _messages(listed: Sequence[Listed]) -> Iterator[Labelled]:
    from spamfilter.evaluation.run import Labelled

    for label, name, path in listed:
        try:
            reading = Reading([str(path.absolute())])
        except UserError as error:
            warn(f"Skipped {error}")
        else:
            yield from (Labelled(label, name, message) for _, message in reading)
