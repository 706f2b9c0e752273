"""Structural tests: what no pattern can say about a message. docs/rules.md lists them."""

import base64
import re
from collections.abc import Mapping

from spamfilter.mail.facts import Facts
from spamfilter.mail.files import Trait
from spamfilter.mail.message import Link, Mail, Mailbox, Wrapping
from spamfilter.mail.redirects import wrapper_of
from spamfilter.mail.signers import signers_of
from spamfilter.mail.text import folded, plain
from spamfilter.mail.urls import resolve, urls_in_text
from spamfilter.rules.known import Brand, Known, is_named_after, site_of, words_of
from spamfilter.rules.word_lists import MAX_COUNTED_CHARS, Found, WordList, words_in
from spamfilter.util.addresses import MAX_DOMAIN_CHARS, Network, ip_address
from spamfilter.util.lazy import lazy

MAX_MEASURED_CHARS = 5_000

_SHOWN_HOST = re.compile(r"(?:https?://|(?=www\.))((?:[a-z0-9-]{1,63}\.)+[a-z]{2,20})(?:[/:?]\S*)?")
_DOMAIN_AFTER_AT = re.compile(r"@((?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,20})")
_QUOTED_LINE = re.compile(r"\n(>.*)")  # a fixed beginning is found much faster than `^`
_QUOTED_AUTHOR = re.compile(
    r"\b(?:from|von|de|van) ?: [^@<]{0,60}<([^<>\s]{1,100})>"
    r"|<([^<>\s]{1,100})> ?(?:wrote|schrieb|escribio|escreveu|a ecrit)"
)
_GOVERNMENT = re.compile(r"\.(?:gov|(?:gov|gob|gouv)\.[a-z]{2})$")
_PRIVATE_NETWORKS = [*map(Network.from_text, ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16"))]
_CAPITALS = bytes(range(ord("A"), ord("Z") + 1))
_NOT_IN_NAMES = bytes(code for code in range(256) if not bytes([code]).isalnum())
_MIN_SHARED_CHARS = 4
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "æ": "ae"})
# What a firm puts beside its name when it writes to a customer.
_SERVICE_WORDS = frozenset(
    "account accounts aktion alert alerts app assistance atendimento aviso banco bank banking "
    "billing br care center centre client cliente clients co com compte confirmation conta cuenta "
    "customer de delivery department dept desk do email entrega express fr gift help id inc info "
    "konto kundendienst kundenservice livraison mail member membership message no noreply notice "
    "notificacao notificacion notification notifications offer official oficial online order "
    "package paket parcel payment payments pontos post prime reply reward rewards sa secure "
    "securite security seguranca seguridad service services servicio servico shipping sicherheit "
    "soporte storage store suporte support survey system team the tracking update us verification "
    "wallet winner".split()
)


class Measures:
    """Each public property is a test, and is worked out at most once."""

    def __init__(self, mail: Mail, known: Known, facts: Facts) -> None:
        self._facts = facts
        self._mail = mail
        self._known = known
        self._words_found: dict[str, list[Found]] = {}
        self._author = mail.authors[0] if mail.authors else Mailbox("", "")
        self._host = _host(self._author.address)
        self._site = site_of(self._host)
        self._is_free_mail = self._host in known.free_mail
        self._brands = set() if self._is_free_mail else known.owners(self._host)
        self._links = [link for link in mail.offered_links if link.wrapping is not Wrapping.HINTED]

    @lazy
    def text_length(self) -> int:
        return len(self._mail.plain_text)

    @lazy
    def unquoted_length(self) -> int:
        return max(self.text_length - len(plain(self._quoted)), 0)

    @lazy
    def hidden_length(self) -> int:
        return len(plain(self._mail.hidden_text[: 10 * MAX_MEASURED_CHARS]))

    @lazy
    def html_length(self) -> int:
        return sum(map(len, self._mail.html))

    @lazy
    def html_only(self) -> bool:
        return bool(self._mail.html) and "text/plain" not in self._mail.content_types

    @lazy
    def capitals_percent(self) -> int:
        return capitals_percent(self._mail.plain_text)

    @lazy
    def attachments(self) -> int:
        return sum(not file.content_type.startswith("image/") for file in self._mail.attachments)

    @lazy
    def files_with_macros(self) -> int:
        return self._files_with(Trait.MACROS)

    @lazy
    def encrypted_files(self) -> int:
        return self._files_with(Trait.ENCRYPTED)

    @lazy
    def active_documents(self) -> int:
        return self._files_with(Trait.ACTIVE)

    @lazy
    def letter_length(self) -> int:
        return len(plain(self._mail.letter_text))

    @lazy
    def qr_codes_elsewhere(self) -> int:
        codes = (link for link in self._links if link.is_qr_code and not link.is_wrapper)
        return sum(self._is_elsewhere(link.host) for link in codes)

    @lazy
    def file_links_elsewhere(self) -> int:
        hosts = {link.host for link in self._links if link.is_attached and not link.is_wrapper}
        return sum(map(self._is_elsewhere, hosts))

    @lazy
    def images(self) -> int:
        attached = len(self._mail.attachments) - self.attachments
        return attached + sum(link.embedded and not link.wrapping for link in self._mail.links)

    @lazy
    def links(self) -> int:
        return len({link.target for link in self._counted_links})

    @lazy
    def repeated_links(self) -> int:
        """Links with words, and the same target as an earlier one."""
        targets = [link.target for link in self._counted_links if link.text]
        return len(targets) - len(set(targets))

    @lazy
    def links_home(self) -> int:
        homes = set(filter(self._is_home, self._vouching_hosts))
        if homes and self._mail.html:
            # A plain alternative repeats, as a link, the address that a misleading one shows.
            shown = {shown for shown, host in self._falsely_shown if self._is_elsewhere(host)}
            homes -= shown - {link.host for link in self._links if link.text}
        return len(homes)

    @lazy
    def links_elsewhere(self) -> int:
        return len(self._hosts_elsewhere)

    @lazy
    def links_to_services(self) -> int:
        return sum(host in self._known.mail_services for host in self._vouching_hosts)

    @lazy
    def misleading_links(self) -> int:
        return len({shown for shown, host in self._falsely_shown if self._is_elsewhere(host)})

    @lazy
    def links_posing_as_brand(self) -> int:
        """Also on the way to the author's own site, since a stranger's is no better than any."""
        return len(
            {
                shown
                for shown, host in self._falsely_shown
                if self._known.owners(shown) - self._brands
                and (self._is_home(host) or self._is_elsewhere(host))
            }
        )

    @lazy
    def look_alike_domains(self) -> int:
        return sum(map(self._known.is_look_alike, {self._host, *self._hosts_elsewhere}))

    @lazy
    def reader_in_link(self) -> int:
        address = self._reader.address
        forms = (address, base64.b64encode(address.encode()).decode().rstrip("="))
        endings = [link.url.partition("#")[2] for link in self._links if address]
        return sum(any(form in ending for form in forms) for ending in endings)

    @lazy
    def reader_in_subject(self) -> bool:
        return bool(self._reader.address) and self._reader.address in self._mail.subject.lower()

    @lazy
    def text_names_readers_domain(self) -> bool:
        """By itself, and not as part of an address."""
        site, text = site_of(_host(self._reader.address)), self._opening
        if "." not in site or site == self._site or site not in text:
            return False
        return not self._known.is_shared(site) and bool(
            re.search(rf"(?:^|\s|www\.){re.escape(site)}(?![\w/-])", text)
        )

    @lazy
    def quotes_its_author(self) -> bool:
        """And no one else: nobody has answered."""
        address = self._author.address
        if not address or address not in self._opening:
            return False
        return {"".join(found) for found in _QUOTED_AUTHOR.findall(self._opening)} == {address}

    @lazy
    def name_is_readers_domain(self) -> bool:
        site = site_of(_host(self._reader.address))
        return "." in site and site != self._site and site in self._author.name.lower()

    @lazy
    def name_is_other_address(self) -> bool:
        found = _DOMAIN_AFTER_AT.search(self._author.name[:MAX_DOMAIN_CHARS].lower())
        return found is not None and site_of(found[1]) != self._site

    @lazy
    def name_is_brand(self) -> bool:
        brand, others = self._known.brand_in(self._name_words)
        is_whole_name = all(word in _SERVICE_WORDS or word.isdigit() for word in others)
        return is_whole_name and self._is_borrowed(brand)

    @lazy
    def brand_named(self) -> bool:
        texts = (self._author.name, self._author.address.partition("@")[0], self._mail.subject)
        return any(self._is_borrowed(self._known.brand_in(words_of(text))[0]) for text in texts)

    @lazy
    def name_is_unlike_domain(self) -> bool:
        return self._is_name_unlike(self._domain_words)

    @lazy
    def name_is_unlike_mailbox(self) -> bool:
        return self._is_name_unlike(words_of(self._author.address.rpartition("@")[0]))

    @lazy
    def text_names_domain(self) -> bool:
        name = self._site.partition(".")[0]
        mail = self._mail
        text = (
            folded(plain(f"{mail.subject} {self._unquoted}")) if self._quoted else mail.folded_text
        )
        ends = text[:MAX_MEASURED_CHARS] + text[MAX_MEASURED_CHARS:][-MAX_MEASURED_CHARS:]
        return name.replace("-", "").encode() in ends.encode().translate(None, _NOT_IN_NAMES)

    @lazy
    def from_brand(self) -> bool:
        return bool(self._brands)

    @lazy
    def from_free_mail(self) -> bool:
        return self._is_free_mail

    @lazy
    def from_reader(self) -> bool:
        return bool(self._site) and self._author.address == self._reader.address

    @lazy
    def reply_elsewhere(self) -> bool:
        return any(not self._is_home(_host(address)) for address in self._other_reply_addresses)

    @lazy
    def reply_to_free_mail(self) -> bool:
        return any(
            _host(address) in self._known.free_mail for address in self._other_reply_addresses
        )

    @lazy
    def free_mail_in_text(self) -> int:
        # Further down, good mail names such an address about as often as spam does.
        if "@" not in (text := self._opening):
            return 0
        for address in filter(None, (self._author.address, self._reader.address)):
            text = text.replace(address, " ")
        return sum(host in self._known.free_mail for host in _DOMAIN_AFTER_AT.findall(text))

    @lazy
    def signatures(self) -> int:
        return len(self._signers)

    @lazy
    def signed_by_author(self) -> bool:
        """Not by a namesake under another ending, which anyone can register."""
        return not self._is_free_mail and any(
            site_of(signer) == self._site or self._brands & self._known.owners(signer)
            for signer in self._signers
        )

    @lazy
    def repeated_fields(self) -> int:
        values = self._mail.field_values
        return sum(len({*values.get(name, ())}) > 1 for name in ("from", "subject", "content-type"))

    @lazy
    def hours_ahead(self) -> int:
        sent, arrived = self._mail.sent_at, self._mail.arrived_at
        return 0 if sent is None or arrived is None else int((sent - arrived) / 3600)

    def words_found(self, word_lists: Mapping[str, WordList]) -> dict[str, list[Found]]:
        """In each stretch of the text, so that neither its length counts nor what stands on top."""
        if not self._words_found:
            text = self._mail.folded_text
            for start in range(0, len(text) or 1, MAX_COUNTED_CHARS):
                words = words_in(text[start : start + MAX_COUNTED_CHARS])
                for name, word_list in word_lists.items():
                    self._words_found.setdefault(name, []).append(word_list.find(words))
        return self._words_found

    @lazy
    def _opening(self) -> str:
        return self._mail.folded_text[:MAX_MEASURED_CHARS]

    @lazy
    def _reader(self) -> Mailbox:
        return next(iter(self._mail.mailboxes("to")), Mailbox("", ""))

    @lazy
    def _readers_sites(self) -> set[str]:
        return {site_of(_host(reader.address)) for reader in self._mail.mailboxes("to")}

    @lazy
    def _quoted(self) -> str:
        text = self._mail.text
        return " ".join(_QUOTED_LINE.findall(f"\n{text}")) if ">" in text else ""

    @lazy
    def _unquoted_links(self) -> list[Link]:
        """Only these speak for the author."""
        if not (self._quoted and self._links):
            return self._links
        only_quoted = {*urls_in_text(self._quoted)} - {*urls_in_text(self._unquoted)}
        links, written = [], ""
        for link in self._links:
            written = written if link.wrapping else link.url  # a target follows its wrapper
            if link.text or written not in only_quoted:
                links.append(link)
        return links

    @lazy
    def _unquoted(self) -> str:
        return _QUOTED_LINE.sub("\n", f"\n{self._mail.text}")[1:]

    @lazy
    def _name_words(self) -> list[str]:
        return words_of(self._author.name)

    @lazy
    def _signers(self) -> list[str]:
        return signers_of(self._mail, self._facts)

    @lazy
    def _domain_words(self) -> list[str]:
        ending = self._site.partition(".")[2]
        return words_of(self._host.removesuffix(ending))

    @lazy
    def _counted_links(self) -> list[Link]:
        """One for each that the sender wrote."""
        ends = (link for link in self._links if not link.is_wrapper)
        return [link for link in ends if link.wrapping is not Wrapping.TRACKED]

    @lazy
    def _link_hosts(self) -> set[str]:
        """Where the clicks end."""
        return {link.host[-MAX_DOMAIN_CHARS:] for link in self._links if not link.is_wrapper}

    @lazy
    def _hosts_elsewhere(self) -> list[str]:
        return [*filter(self._is_elsewhere, self._link_hosts)]

    @lazy
    def _vouching_hosts(self) -> set[str]:
        """Those that may speak for the message.

        A gateway rewrites all links, and the message then counts as it did before. Beside a bare
        link to a stranger, a wrapper is the sender's own work, and its target counts for nothing.
        """
        if not (self._quoted or any(link.wrapping for link in self._links)):
            return self._link_hosts
        hosts: dict[Wrapping, set[str]] = {wrapping: set() for wrapping in Wrapping}
        for link in self._unquoted_links:
            if not link.is_wrapper:
                hosts[link.wrapping].add(link.host[-MAX_DOMAIN_CHARS:])
        bare, services = hosts[Wrapping.NONE], self._known.mail_services
        targets = hosts[Wrapping.REWRITTEN] | hosts[Wrapping.TRACKED]
        if targets and all(self._is_home(host) or host in services for host in bare):
            return bare | targets
        return bare

    @lazy
    def _other_reply_addresses(self) -> list[str]:
        addresses = (mailbox.address for mailbox in self._mail.mailboxes("reply-to"))
        return [address for address in addresses if address != self._author.address]

    @lazy
    def _falsely_shown(self) -> set[tuple[str, str]]:
        """The host that a link shows, and the other one that it opens."""
        pairs = (
            (shown[1], link.host[-MAX_DOMAIN_CHARS:])
            for link in self._links
            if (shown := _SHOWN_HOST.fullmatch(link.text[:MAX_MEASURED_CHARS].lower()))
            and not (link.is_wrapper or _shows_its_wrapper(link))
        )
        return {(shown, host) for shown, host in pairs if site_of(shown) != site_of(host)}

    def _files_with(self, trait: Trait) -> int:
        return sum(trait in file.traits for file in self._mail.files)

    def _is_name_unlike(self, others: list[str]) -> bool:
        """A name in another script cannot be compared."""
        spelt_out = words_of(self._author.name.lower().translate(_UMLAUTS))
        if not any(word.isascii() and word.isalpha() for word in spelt_out):
            return False
        return not (_is_alike(self._name_words, others) or _is_alike(spelt_out, others))

    def _is_home(self, host: str) -> bool:
        """Of the author's domain, its brand, or its name under another ending."""
        if self._is_free_mail or not self._site:
            return False
        is_namesake = site_of(host).partition(".")[0] == self._site.partition(".")[0]
        return is_namesake or not self._brands.isdisjoint(self._known.owners(host))

    def _is_elsewhere(self, host: str) -> bool:
        if self._is_home(host) or host in self._known.mail_services or self._known.owners(host):
            return False
        if _is_private(host):
            return False
        site = site_of(host)
        is_named = site.partition(".")[0].replace("-", "") == "".join(self._name_words)
        return not (is_named or self._readers_sites == {site} or _GOVERNMENT.search(host))

    def _is_borrowed(self, brand: Brand | None) -> bool:
        if brand is None or not self._site or brand in self._brands:
            return False
        # Brands have more domains than any list knows, and hire others to write for them.
        may_be_its_own = self._host in self._known.mail_services or is_named_after(
            self._site, brand
        )
        return not (may_be_its_own and self.signed_by_author)


MEASURES = [
    name for name, value in vars(Measures).items() if name[0] != "_" and not callable(value)
]


def capitals_percent(text: str) -> int:
    data = text[:MAX_MEASURED_CHARS].encode("ascii", "ignore")
    capitals = len(data) - len(data.translate(None, _CAPITALS))
    letters = len(data) - len(data.upper().translate(None, _CAPITALS))
    return 100 * capitals // max(letters, 1)


def _shows_its_wrapper(link: Link) -> bool:
    """Where the text was an address, a gateway may rewrite that too."""
    shown = resolve(link.text[:MAX_MEASURED_CHARS]) if link.wrapping else None
    return shown is not None and wrapper_of(shown) is not None


def _is_alike(name: list[str], others: list[str]) -> bool:
    """Whether they share the start of a word, or the others spell the name's initials."""
    joined_name, joined_others = "".join(name), "".join(others)
    initials = "".join(word[0] for word in name)
    return (
        any(len(word) > 2 and word[:_MIN_SHARED_CHARS] in joined_others for word in name)
        or any(len(word) >= _MIN_SHARED_CHARS and word in joined_name for word in others)
        or any(word in name or (len(word) > 1 and word in initials) for word in others)
    )


def _is_private(host: str) -> bool:
    """Of the reader's own network, where no stranger has a site."""
    if host[-1:].isdigit() and (address := ip_address(host)):
        return any(address in network for network in _PRIVATE_NETWORKS)
    return host.endswith((".local", ".lan", ".internal", ".home.arpa"))


def _host(address: str) -> str:
    return address.rpartition("@")[2][-MAX_DOMAIN_CHARS:]
