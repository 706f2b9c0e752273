"""`Authentication-Results` (RFC 8601): ours, and those of a program that ran before us."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import authres
import authres.dmarc

from spamfilter.facts import Check, Checks, Result
from spamfilter.mail.additions import RESULTS_FIELD, author_of_results
from spamfilter.mail.message import Mail
from spamfilter.sender.client import Client
from spamfilter.sender.dmarc import POLICIES
from spamfilter.sender.questions import MAX_SIGNATURES, domain_of

MAX_RESULTS_CHARS = 4_000

_READER = authres.FeatureContext(authres.dmarc)
_POLICY = re.compile(rf"\b(?:p|policy)=({'|'.join(POLICIES)})\b", re.IGNORECASE)


def write_results(receiver: str, checks: Checks, *, is_bounce: bool) -> str:
    """The field's value, folded."""
    spf, dmarc = checks.spf, checks.dmarc
    results = []
    if spf.result:
        identity = {"smtp_helo" if is_bounce else "smtp_mailfrom": spf.domain or None}
        results.append(authres.SPFAuthenticationResult(result=spf.result, **identity))
    for result, domain, _ in checks.signatures or [Check(Result.NONE)]:
        results.append(authres.DKIMAuthenticationResult(result=result, header_d=domain or None))
    if dmarc.result:
        results.append(
            authres.dmarc.DMARCAuthenticationResult(result=dmarc.result, header_from=dmarc.domain)
        )
    return ";\r\n\t".join([receiver, *map(str, results)])


def read_trusted(mail: Mail, client: Client, trusted: Collection[str]) -> Checks:
    """For each method, the topmost results; none from below a line that the client brought."""
    brought = set(client.earlier)
    found: dict[str, list[Check]] = {}
    for name, value in mail.fields:
        if name == "received" and value in brought:
            break
        if name == RESULTS_FIELD.lower() and author_of_results(value) in trusted:
            found = _read(value[:MAX_RESULTS_CHARS]) | found
    signatures = tuple(it for it in found.get("dkim", ()) if it.domain)[:MAX_SIGNATURES]
    return Checks(found.get("spf", [Check()])[0], signatures, found.get("dmarc", [Check()])[0])


def _read(value: str) -> dict[str, list[Check]]:
    found: dict[str, list[Check]] = {}
    stated = _POLICY.search(value)
    with suppress(authres.AuthResError, ValueError, RecursionError):
        for result in _READER.parse_value(value).results:
            policy = stated[1].lower() if stated else POLICIES[0]
            check = Check(
                Result(result.result.lower()), _domain(result), policy * (result.method == "dmarc")
            )
            found.setdefault(result.method, []).append(check)
    return found


def _domain(result: Any) -> str:
    stated = {it.name: it.value for it in result.properties}
    names = ("d", "i", "from", "mailfrom", "helo")
    return next((domain_of(stated[name]) for name in names if name in stated), "")
