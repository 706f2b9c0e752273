"""`check`, and how it shows a verdict."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING

import click

from spamfilter.cli.common import EXIT_ERROR, Reading, say, settings, still_needs
from spamfilter.errors import UserError

if TYPE_CHECKING:
    from spamfilter.mail.message import Mail
    from spamfilter.verdict import Verdict

EXIT_SPAM = 1
MAX_CLUE_CHARS = 60


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each message.")
@click.option("--user", default="", metavar="USER", help="Apply this user's lists and lessons.")
@click.option("--sender", metavar="ADDRESS", help="The envelope sender, instead of Return-Path.")
@click.option("--client", metavar="IP", help="The client, instead of what Received says.")
@click.option("--helo", default="", metavar="NAME", help="The client's greeting, with --client.")
@click.option("--no-dns", is_flag=True, help="Look nothing up.")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.pass_context
def check(
    context: click.Context,
    as_json: bool,
    user: str,
    sender: str | None,
    client: str | None,
    helo: str,
    no_dns: bool,
    paths: Sequence[str],
) -> None:
    """Give the verdict on mail, and the reasons.

    Exits with 0 if all is ham, 1 if any is spam, and 2 on an error.
    """
    from spamfilter.addresses import ip_address
    from spamfilter.config import Mode
    from spamfilter.facts import Arrival
    from spamfilter.service.loading import load_filter
    from spamfilter.service.saved_facts import FactFinder

    peer = ip_address(client) if client else None
    if client and not peer:
        raise UserError(f"--client: {client!r} is not an IP address")
    config = settings()
    reading = Reading(paths)
    spam_filter = load_filter(config, user)
    finder = context.with_resource(closing(FactFinder(spam_filter, may_look_up=not no_dns)))
    labels: set[str] = set()
    for name, message in reading.with_progress("Checking"):
        arrival = Arrival(message.return_path if sender is None else sender, peer, helo, (user,))
        facts = finder.find(message, arrival, is_as_saved=sender is None and not peer)
        evidence = spam_filter.scan_saved(message, facts, with_clues=True)
        verdict = spam_filter.verdict(evidence, user, config.proxy.mode is Mode.BEFORE_QUEUE)
        if as_json:
            click.echo(json.dumps(_as_json(name, verdict, message.mail)))
        else:
            for line in [*([""] if labels else []), *_in_words(name, verdict)]:
                say(line)
        labels.add(verdict.label)
    if not labels and not reading.skipped:
        raise UserError("found no message to check")
    context.exit(EXIT_ERROR if reading.skipped else EXIT_SPAM if "spam" in labels else 0)


def _as_json(name: str, verdict: Verdict, mail: Mail) -> dict[str, object]:
    from spamfilter.sender.explanation import in_words

    checks = verdict.evidence.facts.checks
    evidence, opinion = verdict.evidence, verdict.evidence.opinion
    assert opinion is not None  # saved mail is always scanned whole
    urls = {link.url: link.host for link in mail.links}
    return {
        "name": name,
        "subject": evidence.subject,
        "verdict": verdict.label,
        "action": verdict.action,
        "score": verdict.score,
        "required": verdict.required,
        "rules": [
            {"name": hit.name, "points": hit.points, "description": hit.description}
            for hit in verdict.hits
        ],
        "learner": {
            "name": opinion.learner,
            "points": verdict.learner_points,
            "lessons_needed": dict(opinion.lessons_needed),
        },
        "clues": [clue._asdict() for clue in evidence.clues],
        "urls": [{"url": url, "host": host} for url, host in urls.items()],
        "attachments": [file._asdict() for file in mail.attachments],
        "client": str(evidence.senders.client) if evidence.senders.client else None,
        "sender": {
            "spf": checks.spf._asdict(),
            "dkim": [it._asdict() for it in checks.signatures],
            "dmarc": checks.dmarc._asdict(),
            "reverse_name": checks.reverse_name._asdict(),
            "listings": [it._asdict() for it in checks.listings],
            "findings": sorted(evidence.facts.findings),
            "explanation": [*in_words(evidence.facts)],
        },
    }


def _in_words(name: str, verdict: Verdict) -> Iterator[str]:
    from spamfilter.sender.explanation import in_words

    evidence, opinion = verdict.evidence, verdict.evidence.opinion
    assert opinion is not None
    required = "" if verdict.required is None else f", spam from {verdict.required:g}"
    yield f"{name}: {verdict.label} ({verdict.action}), score {verdict.shown_score}{required}"
    yield f"  Subject: {evidence.subject}"
    yield from (f"  {line}." for line in in_words(evidence.facts))
    for hit in verdict.hits:
        yield f"  {hit.points:+7.1f}  {hit.name}{': ' if hit.description else ''}{hit.description}"
    if not verdict.hits:
        yield "  No rule hit."
    if opinion.lessons_needed:
        yield f"  The learner {still_needs(opinion.lessons_needed)}."
    elif verdict.learner_points is not None:
        yield f"  {verdict.learner_points:+7.1f}  {opinion.learner.upper()}: What has been taught"
        for label, sign in (("spam", 1), ("ham", -1)):
            if clues := [clue for clue in evidence.clues if clue.weight * sign > 0]:
                yield f"  Clues for {label}:"
                yield from (f"    {clue.text[:MAX_CLUE_CHARS]}" for clue in clues)
