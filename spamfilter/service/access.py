"""Who may open the web page: the administrator's password, users' links, and API tokens."""

import hashlib
import hmac
import json
import re
import secrets
import time
import unicodedata
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

import argon2
from itsdangerous import BadData, URLSafeTimedSerializer

from spamfilter.config.web import WebSettings
from spamfilter.errors import UserError
from spamfilter.store.database import Store
from spamfilter.store.secrets import read_secret, read_secrets, remove_secret, save_secret

MIN_PASSWORD_CHARS = 10
MAX_PASSWORD_CHARS = 1_000

_PASSWORD, _TOKENS, _LINKS = "password", "token ", "links "
_TOKEN_NAME = re.compile(r"[\w.@-]{1,64}")


class Right(StrEnum):
    CHECK = "check"
    LEARN = "learn"
    HISTORY = "history"
    QUARANTINE = "quarantine"


class Token(NamedTuple):
    name: str
    digest: str
    rights: list[str]
    time: float


class Access:
    def __init__(self, store: Store, settings: WebSettings) -> None:
        self._store = store
        self._settings = settings
        self.cookie_key = hmac.digest(store.key, b"cookies", "sha256")
        self._links = URLSafeTimedSerializer(
            hmac.digest(store.key, b"links", "sha256"),
            signer_kwargs={"digest_method": hashlib.sha384},
        )

    def set_password(self, password: str) -> None:
        if not MIN_PASSWORD_CHARS <= len(password) <= MAX_PASSWORD_CHARS:
            raise UserError(
                f"a password has {MIN_PASSWORD_CHARS} to {MAX_PASSWORD_CHARS:,} characters"
            )
        if not password.isprintable():
            raise UserError("a password is one line, of characters that can be typed")
        self._save(_PASSWORD, argon2.PasswordHasher().hash(_normal(password)).encode())

    def remove_password(self) -> None:
        with self._store.writing() as connection:
            remove_secret(connection, _PASSWORD)

    def is_password(self, password: str) -> bool:
        hashed = self._read(_PASSWORD)
        try:
            return bool(hashed and argon2.PasswordHasher().verify(hashed, _normal(password)))
        except argon2.exceptions.VerifyMismatchError:
            return False

    @property
    def password_mark(self) -> str | None:
        """A login holds while this stays the same. None if there is no password."""
        hashed = self._read(_PASSWORD)
        return hmac.digest(self.cookie_key, hashed, "sha256").hex() if hashed else None

    def link_for(self, user: str) -> str:
        if not (base := self._settings.base_url):
            raise UserError("a link needs web.url, the address at which users reach the web page")
        return f"{base}/my/{self._links.dumps([user, self._edition(user)])}"

    def user_of_link(self, signed: str) -> str | None:
        try:
            user, edition = self._links.loads(signed, int(self._settings.link_days.seconds))
        except BadData:
            return None
        return str(user) if edition == self._edition(user) else None

    def revoke_links(self, user: str) -> None:
        self._save(_LINKS + user, secrets.token_hex(4).encode())

    def create_token(self, name: str, rights: Collection[str]) -> str:
        """Only its hash is kept. It is random, so a quick one will do."""
        if not _TOKEN_NAME.fullmatch(name):
            raise UserError("a token's name has up to 64 letters, digits, dots and hyphens")
        if unknown := [it for it in rights if it not in list(Right)]:
            raise UserError(f"{unknown[0]!r} is not one of {', '.join(Right)}")
        if self._read(_TOKENS + name):
            raise UserError(f"there is a token named {name}; revoke it first")
        token = secrets.token_hex(24)
        kept = _digest(token), [it for it in Right if it in (rights or list(Right))], time.time()
        self._save(_TOKENS + name, json.dumps(kept).encode())
        return token

    def revoke_token(self, name: str) -> None:
        with self._store.writing() as connection:
            if not (_TOKEN_NAME.fullmatch(name) and remove_secret(connection, _TOKENS + name)):
                raise UserError(f"there is no token named {name}")

    def tokens(self) -> list[Token]:
        with self._store.reading() as connection:
            stored = read_secrets(connection, _TOKENS)
        return sorted(Token(name, *json.loads(value)) for name, value in stored.items())

    def find_token(self, given: str) -> Token | None:
        digest = _digest(given)
        return next((it for it in self.tokens() if hmac.compare_digest(it.digest, digest)), None)

    def _edition(self, user: str) -> str:
        return (self._read(_LINKS + user) or b"").decode()

    def _read(self, name: str) -> bytes | None:
        with self._store.reading() as connection:
            return read_secret(connection, name)

    def _save(self, name: str, value: bytes) -> None:
        with self._store.writing() as connection:
            save_secret(connection, name, value)


def _normal(password: str) -> str:
    """Keyboards differ in how they spell an accent."""
    return unicodedata.normalize("NFKC", password)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
