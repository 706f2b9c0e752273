"""Puts all of a message's questions to the DNS, side by side."""

import asyncio
from functools import partial
from itertools import product

import numpy as np

from spamfilter.addresses import IPAddress, ip_address
from spamfilter.config.sender import Dns, Listed
from spamfilter.facts import Check, Listing, Result
from spamfilter.learners.protocol import Allocate
from spamfilter.rules.known import site_of
from spamfilter.sender import dmarc, signatures
from spamfilter.sender.dns_lists import Consulted
from spamfilter.sender.questions import (
    Answers,
    Published,
    Questions,
    Records,
    claimed_domain,
    domain_of,
)
from spamfilter.sender.resolver import Lookups, Resolver, side_by_side
from spamfilter.sender.spf import check_spf

MAX_REVERSE_NAMES = 3


class Inquirer:
    def __init__(self, settings: Dns, allocate: Allocate = np.zeros) -> None:
        self.resolver = Resolver(settings, allocate)
        self.lists = [Consulted(it, allocate) for it in settings.lists]

    async def answer(self, questions: Questions) -> Answers:
        lookups = Lookups(self.resolver)
        of_spf, keys, policies, name, listings = await asyncio.gather(
            _spf(lookups, questions),
            _keys(lookups, questions),
            side_by_side(_policy(lookups, it) for it in questions.author_domains),
            _reverse_name(lookups, questions.client),
            self._listings(lookups, questions),
        )
        lookups.finish()
        verify = partial(signatures.verify, keys=keys) if keys else None
        return of_spf._replace(
            verify=verify, policies=tuple(policies), reverse_name=name, listings=listings
        )

    async def _listings(self, lookups: Lookups, questions: Questions) -> tuple[Listing, ...]:
        if not self.lists:
            return ()
        senders = (domain_of(questions.sender), *questions.author_domains)
        subjects = {
            Listed.CLIENT: [str(questions.client)] if questions.client else [],
            Listed.SENDER: [site_of(it) for it in senders if it and questions.client],
            Listed.URL: questions.url_domains,
        }
        found = await side_by_side(
            it.listings(lookups, [*{name: 0 for kind in it.settings.of for name in subjects[kind]}])
            for it in self.lists
        )
        return tuple(listing for listings in found for listing in listings)


async def _spf(lookups: Lookups, questions: Questions) -> Answers:
    if not questions.client:
        return Answers()
    check = await check_spf(lookups, questions.client, questions.sender, questions.helo)
    envelope = claimed_domain(questions.sender)
    is_silent = (
        check.result is Result.NONE and envelope and envelope not in questions.author_domains
    )
    has_policy = bool(is_silent and (await _policy(lookups, envelope)).record)
    return Answers(check, await _passed_earlier(lookups, questions, check), has_policy)


async def _passed_earlier(lookups: Lookups, questions: Questions, check: Check) -> bool:
    """Forwarded mail would have passed at an earlier hop, for its envelope or for its author."""
    senders = [questions.sender] if check.result in (Result.FAIL, Result.SOFTFAIL) else []
    for author in questions.author_domains[:1]:
        if check.result is not Result.PASS or not dmarc.is_aligned(author, check.domain):
            senders.append(f"postmaster@{author}")
    for client, sender in product(questions.earlier_clients, filter(None, senders)):
        if (await check_spf(lookups, client, sender, questions.helo)).result is Result.PASS:
            return True
    return False


async def _keys(lookups: Lookups, questions: Questions) -> dict[str, Records]:
    records = await side_by_side(lookups.ask(name, "TXT") for name in questions.key_names)
    return dict(zip(questions.key_names, records, strict=True))


async def _policy(lookups: Lookups, domain: str) -> Published:
    names = dict.fromkeys([domain, site_of(domain)])
    records = await side_by_side(lookups.ask(f"_dmarc.{name}", "TXT") for name in names)
    return dmarc.published(domain, records[0], records[-1])


async def _reverse_name(lookups: Lookups, client: IPAddress | None) -> Check:
    if not client:
        return Check()
    if not (names := await lookups.ask(client.reverse_pointer, "PTR")):
        return Check(Result.TEMPERROR if names is None else Result.NONE)
    names, kind = names[:MAX_REVERSE_NAMES], "A" if client.version == 4 else "AAAA"
    found = await side_by_side(lookups.ask(name, kind) for name in names)
    for name, addresses in zip(names, found, strict=True):
        if client in map(ip_address, addresses or ()):
            return Check(Result.PASS, domain_of(name))
    return Check(Result.TEMPERROR if None in found else Result.FAIL, domain_of(names[0]))
