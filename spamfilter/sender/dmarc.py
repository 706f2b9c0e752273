"""DMARC's verdict, from a domain's record and the results of SPF and DKIM."""

from collections.abc import Sequence

from spamfilter.facts import Check, Result
from spamfilter.rules.known import site_of
from spamfilter.sender.questions import Published, Records, tags_of

POLICIES = ("none", "quarantine", "reject")  # each stricter than the last


def sole_record(records: Records) -> str:
    """Several count as none."""
    texts = (record.decode(errors="replace") for record in records or ())
    found = [it for it in texts if it.partition(";")[0].replace(" ", "").lower() == "v=dmarc1"]
    return found[0] if len(found) == 1 else ""


def published(domain: str, own: Records, inherited: Records) -> Published:
    """`inherited` are the records of the registered domain."""
    if record := sole_record(own):
        return Published(domain, record)
    if own is None or inherited is None:
        return Published(domain, None)
    record = sole_record(inherited)
    for_subdomains = tags_of(record).get("sp")
    return Published(domain, f"{record};p={for_subdomains}" if for_subdomains else record)


def evaluate(
    policies: Sequence[Published], spf: Check, signatures: Sequence[Check], *, can_fail: bool
) -> Check:
    """With authors in several domains, the strictest failure stands, and there is no pass."""
    results = [_evaluate(policy, spf, signatures) for policy in policies]
    failures = [it for it in results if it.result is Result.FAIL]
    if failures:
        return max(failures, key=lambda it: POLICIES.index(it.detail)) if can_fail else Check()
    if len(results) > 1:
        return Check(Result.PERMERROR, results[0].domain)
    return results[0] if results else Check()


def is_aligned(domain: str, other: str, *, strictly: bool = False) -> bool:
    return bool(domain) and (
        domain == other or (not strictly and site_of(domain) == site_of(other))
    )


def _evaluate(policy: Published, spf: Check, signatures: Sequence[Check]) -> Check:
    if not policy.record:
        return Check(Result.TEMPERROR if policy.record is None else Result.NONE, policy.domain)
    tags, domain = tags_of(policy.record), policy.domain
    results = {
        check.result
        for checks, mode in (([spf], "aspf"), (signatures, "adkim"))
        for check in checks
        if is_aligned(domain, check.domain, strictly=tags.get(mode) == "s")
    }
    strictness = POLICIES.index(tags["p"]) if tags.get("p") in POLICIES else 0
    if tags.get("t") == "y" or tags.get("pct", "100") != "100":  # it is only being tried out
        strictness = max(strictness - 1, 0)
    outcome = next((it for it in (Result.PASS, Result.TEMPERROR) if it in results), Result.FAIL)
    return Check(outcome, domain, POLICIES[strictness])
