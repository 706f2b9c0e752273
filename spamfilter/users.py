"""Ties logins and aliases together: each person has one name, which is an address."""

import re
from collections.abc import Iterator
from pathlib import Path

from spamfilter.addresses import ascii_domain, typed_domain
from spamfilter.config.users import UserSettings
from spamfilter.errors import UserError
from spamfilter.textfile import read_lines
from spamfilter.yamlfile import Place

ADMINISTRATOR = ""  # in place of a user
NO_DOMAIN = "localhost"  # of a login, where the settings name none

MAX_ALIAS_HOPS = 20
MAX_NAME_CHARS = 320  # of an address, in RFC 5321

_SEPARATORS = re.compile(r"[\s,]+")
_NAME = re.compile(r"[^\s@|/:\\]+(?:@[^\s@/]+)?")


class Users:
    def __init__(self, settings: UserSettings) -> None:
        domains = [*map(typed_domain, settings.domains)]
        self._own_domains = {*domains, NO_DOMAIN}
        self._home = domains[0] if domains else NO_DOMAIN
        self._owners = {
            self._address(alias): self._address(user)
            for file in settings.map
            for alias, user in _read_map(file)
        }
        self._trusted = {self.name_of(user) for user in settings.trusted}

    def name_of(self, who: str) -> str:
        """The user that a login or an address belongs to."""
        if who == ADMINISTRATOR:
            return who
        address = self._address(who)
        for _ in range(MAX_ALIAS_HOPS):
            local, _, domain = address.rpartition("@")
            plain = f"{local.partition('+')[0] or local}@{domain}"
            name = plain.removesuffix(domain) + self._home if domain in self._own_domains else plain
            owners = (self._owners[it] for it in (address, plain, name) if it in self._owners)
            if (owner := next(owners, address)) == address:
                break
            address = owner
        return name

    def checked_name(self, who: str) -> str:
        """For a name that will be stored."""
        typed = who.strip().strip("<>")
        if not (typed.isprintable() and len(typed) <= MAX_NAME_CHARS and _NAME.fullmatch(typed)):
            raise UserError(f"{who[:MAX_NAME_CHARS]!r} is neither a login nor an address")
        return self.name_of(typed)

    def is_trusted(self, user: str) -> bool:
        return user == ADMINISTRATOR or user in self._trusted

    def _address(self, who: str) -> str:
        local, at, domain = who.strip().strip("<>").lower().rpartition("@")
        return local.strip('"') + at + ascii_domain(domain) if at else f"{domain}@{self._home}"


def _read_map(file: Path) -> Iterator[tuple[str, str]]:
    """A catch-all, a command and an alias for several people belong to no one user."""
    for place, (alias, *targets) in _entries(file):
        if not targets:
            raise UserError(f"{place}: expected a login or an alias, and then its user")
        if len(targets) == 1 and _NAME.fullmatch(alias) and _NAME.fullmatch(targets[0]):
            yield alias, targets[0]


def _entries(file: Path) -> list[tuple[Place, list[str]]]:
    entries: list[tuple[Place, list[str]]] = []
    goes_on = False
    for place, line in read_lines(file):
        if not goes_on:
            entries.append((place, []))
            line = re.sub(r"^([^\s:]+)\s*:", r"\1 ", line)
        entries[-1][1].extend(filter(None, _SEPARATORS.split(line)))
        goes_on = line.endswith(",") or len(entries[-1][1]) == 1
    return [(place, words) for place, words in entries if words]
