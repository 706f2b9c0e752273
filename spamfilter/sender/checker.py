"""Before the look-ups, says what to ask; after them, what the facts are."""

import socket
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice

from spamfilter.config import Config
from spamfilter.config.sender import Listed
from spamfilter.mail.additions import RESULTS_FIELD, author_of_results
from spamfilter.mail.facts import Arrival, Check, Checks, Facts, Finding, Result
from spamfilter.mail.limits import MAX_ADDRESS_FIELD_CHARS, MAX_ADDRESS_FIELDS
from spamfilter.mail.message import Link, Mail, Raw
from spamfilter.mail.signers import SIGNATURES_LOOKED_AT, tags_of
from spamfilter.rules.known import Known, site_of
from spamfilter.sender import dmarc, findings, questions, relays, routes, sealers
from spamfilter.sender.client import Client, find_client, is_public
from spamfilter.sender.questions import (
    ARC_FIELDS,
    Answers,
    Questions,
    claimed_domain,
    domain_of,
    key_name,
)
from spamfilter.sender.results import read_trusted
from spamfilter.util.addresses import ip_address

MAX_RECIPIENT_DOMAINS = 20
MAX_HELO_CHARS = 255
_HOSTS_LOOKED_AT = 2_000
_PROOFS = frozenset((Finding.SPF_PASS, Finding.DMARC_PASS, Finding.AUTHOR_PROVEN))


class SenderChecker:
    def __init__(self, config: Config, known: Known) -> None:
        self._config = config
        self._known = known
        self._own_sites = {site_of(domain) for domain in config.all_own_domains}
        self._protected = findings.OwnIdentities(config.sender)
        self._trusted = config.sender.trusted_names
        self._hostname = socket.gethostname().lower()
        self.asks_about_urls = any(
            Listed.URL in dns_list.completed().of for dns_list in config.dns.lists
        )

    def client_of(self, mail: Mail, arrival: Arrival) -> Client:
        return find_client(arrival, mail.received, self._config.trusted_networks)

    def questions(self, mail: Mail, arrival: Arrival) -> Questions:
        nearest, own_sites = self.client_of(mail, arrival), self._own_sites_for(arrival)
        client = relays.find_origin(nearest, self._config.trusted_networks, own_sites)
        if client.is_login:
            return Questions()
        authors = _first(
            (claimed_domain(author.address) for author in mail.authors),
            questions.MAX_AUTHOR_DOMAINS,
        )
        signed = [*map(tags_of, mail.field_values.get("dkim-signature", [])[:SIGNATURES_LOOKED_AT])]
        # The author's own first, so that others cannot crowd it out.
        sites = set(map(site_of, authors))
        signed.sort(key=lambda tags: site_of(domain_of(tags.get("d", ""))) not in sites)
        return Questions(
            client.address if client.is_stranger else None,
            client.helo[:MAX_HELO_CHARS],
            arrival.sender,
            _first(map(key_name, signed), questions.MAX_SIGNATURES),
            authors,
            self._url_hosts(mail) if self.asks_about_urls else (),
            _arc_key_names(mail),
        )

    def facts(
        self, raw: Raw, mail: Mail, arrival: Arrival, answers: Answers | None, *, is_stored: bool
    ) -> Facts:
        """`is_stored` if nothing was to be looked up for it, whatever the settings say."""
        nearest = self.client_of(mail, arrival)
        own_sites = self._own_sites_for(arrival)
        client = relays.find_origin(nearest, self._config.trusted_networks, own_sites)
        if answers and client is not nearest:
            answers = _on_hearsay(answers, client)
        is_believed = self._trusted and not client.is_login
        theirs = (
            read_trusted(mail, client, self._trusted, arrival.sender) if is_believed else Checks()
        )
        checks = _concluded(raw, mail, client, answers or Answers(), theirs)
        if answers and answers.verify_chain:
            arc, testimonies = answers.verify_chain(raw, self._config.sender.sealers)
            sealed_author = sealers.sealed_author(mail, testimonies, self._known)
            checks = checks._replace(arc=arc, sealed_author=sealed_author)
        found = set(self._protected.imitations(mail, own_sites)) if not client.is_login else set()
        if checks != Checks():
            known = answers or Answers()
            found.update(
                findings.of_authentication(mail, checks, disowns_author=known.disowns_author)
            )
            found.update(findings.of_client(client, checks, own_sites))
            shown = Facts(arrival.sender, client.address, checks=checks)
            is_named = routes.is_named(self._config.sender.forwarders, shown)
            # A forwarder passes forgeries on too, and its seal can say that this is one.
            is_named &= checks.sealed_author.result is not Result.FAIL
            if is_named or findings.is_passed_on_by_own(mail, arrival.sender, checks, own_sites):
                found.add(Finding.FORWARDED)
            if findings.is_envelope_unproven(arrival.sender, checks, known.envelope_has_policy):
                found.add(Finding.ENVELOPE_UNPROVEN)
            is_own = any(
                site_of(claimed_domain(author.address)) in own_sites for author in mail.authors
            )
            if is_own and client.is_stranger and Finding.AUTHOR_PROVEN not in found:
                results = (check.result for check in (checks.spf, checks.dmarc, *checks.signatures))
                found.update([] if Result.TEMPERROR in results else [Finding.OWN_DOMAIN_UNPROVEN])
            if client is not nearest:
                proven = findings.of_authentication(mail, relays.without_hearsay(checks))
                found -= _PROOFS.difference(proven)
            if checks.arc.result:
                found = sealers.with_seals(found, mail, checks, own_sites)
        helo, receivers = client.helo[:MAX_HELO_CHARS], self.receivers(nearest)
        is_direct = nearest.is_stranger and len(mail.received) - len(client.earlier) <= 1
        return Facts(
            arrival.sender,
            nearest.address,
            helo,
            checks,
            frozenset(found),
            receivers,
            is_direct,
            client.is_stranger,
            client.is_login,
            needs_proof=self._config.dns.enabled and not is_stored,
            key_names=answers.key_names if answers else (),
            is_cut=arrival.is_cut,
            viruses=arrival.viruses,
        )

    def receivers(self, client: Client) -> tuple[str, ...]:
        """The names under which no one else may write results, the one in use first."""
        names = self._config.sender.receiver_name, domain_of(client.receiver), self._hostname
        return _first((name.lower() for name in names if name), len(names))

    def without_own_results(self, mail: Mail, facts: Facts) -> Mail:
        """Those under our name are forged, or were added after the scan; neither may score."""
        name, forged = RESULTS_FIELD.lower(), set(facts.receivers) - self._trusted
        if not any(author_of_results(value) in forged for value in mail.field_values.get(name, ())):
            return mail
        kept = [
            field
            for field in mail.fields
            if field[0] != name or author_of_results(field[1]) not in forged
        ]
        return replace(mail, fields=kept)

    def _own_sites_for(self, arrival: Arrival) -> set[str]:
        domains = _first(map(domain_of, arrival.recipients), MAX_RECIPIENT_DOMAINS)
        named = {site_of(domain) for domain in domains if not self._known.is_shared(domain)}
        return self._own_sites | named

    def _url_hosts(self, mail: Mail) -> tuple[str, ...]:
        """Those that nobody knows first, and one of each site before a second."""
        hosts = _first(_by_prominence(mail.links), _HOSTS_LOOKED_AT)
        ranked = sorted(
            hosts,
            key=lambda host: host in self._known.mail_services or bool(self._known.owners(host)),
        )
        names = [*filter(None, map(_listable, ranked))]
        one_of_each: dict[str, str] = {}
        for name in names:
            one_of_each.setdefault(site_of(name), name)
        return _first((*one_of_each.values(), *names), questions.MAX_URL_HOSTS)


def _arc_key_names(mail: Mail) -> tuple[str, ...] | None:
    if mail.field_values.keys().isdisjoint(ARC_FIELDS):
        return None
    values = (value for name in ARC_FIELDS[:0:-1] for value in mail.field_values.get(name, ()))
    return _first((key_name(tags_of(value)) for value in values), questions.MAX_ARC_KEYS)


def _by_prominence(links: Sequence[Link]) -> Iterator[str]:
    """Hosts of links with words to click on first, of images last; each kind from both ends."""
    kinds: dict[tuple[bool, bool], list[str]] = {}
    for link in links:
        kinds.setdefault((link.embedded, not link.text), []).append(link.host)
    for _, hosts in sorted(kinds.items()):
        yield from chain.from_iterable(zip(hosts, reversed(hosts), strict=True))


def _listable(host: str) -> str:
    if address := ip_address(host):
        return str(address) if address.version == 4 and is_public(address) else ""
    return claimed_domain(host)


def _on_hearsay(answers: Answers, origin: Client) -> Answers:
    return answers._replace(
        spf=relays.as_hearsay(answers.spf, origin),
        reverse_name=relays.as_hearsay(answers.reverse_name, origin),
        listings=tuple(listing for listing in answers.listings if listing.points > 0),
    )


def _concluded(raw: Raw, mail: Mail, client: Client, answers: Answers, theirs: Checks) -> Checks:
    """What a trusted program has found takes the place of our own result."""
    spf = theirs.spf if theirs.spf.result else answers.spf
    signatures = theirs.signatures or (answers.verify(raw) if answers.verify else ())
    ours = dmarc.evaluate(answers.policies, spf, signatures, can_fail=client.is_stranger)
    if answers.spf.result and _has_too_many_authors(mail):
        verdict = dmarc.TOO_MANY_AUTHORS
    elif not theirs.dmarc.result or (ours.result is Result.FAIL and answers.policies[1:]):
        verdict = ours  # other programs judge only one of several authors
    else:
        verdict = _with_policy(theirs.dmarc, answers)
    return Checks(spf, signatures, verdict, answers.reverse_name, answers.listings)


def _with_policy(theirs: Check, answers: Answers) -> Check:
    """Exim, for one, does not say what the policy is."""
    published = answers.policies[0].policy if answers.policies else ""
    return theirs._replace(detail=theirs.detail or published or dmarc.POLICIES[0])


def _has_too_many_authors(mail: Mail) -> bool:
    fields = mail.field_values.get("from", ())
    domains = {claimed_domain(author.address) for author in mail.authors} - {""}
    return (
        len(domains) > questions.MAX_AUTHOR_DOMAINS
        or len(fields) > MAX_ADDRESS_FIELDS
        or any(len(field) > MAX_ADDRESS_FIELD_CHARS for field in fields)
    )


def _first(names: Iterable[str], count: int) -> tuple[str, ...]:
    return tuple(islice(dict.fromkeys(filter(None, names)), count))
