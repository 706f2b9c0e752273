"""Verifies DKIM signatures, with keys that have been looked up already."""

import logging
import re
from collections.abc import Mapping

import dkim
import dkim.canonicalization as canonical

from spamfilter.facts import Check, Result
from spamfilter.mail.edit import header_end
from spamfilter.mail.limits import MAX_HEADER_BYTES
from spamfilter.mail.message import Raw
from spamfilter.sender.questions import MAX_SIGNATURES, Records, domain_of, key_name, tags_of

MAX_KEY_BYTES = 2_000  # a key of 8,192 bits; a larger one only takes longer

_FIELD = re.compile(rb"(?m)^([^\s:]++)[ \t]*+:(.*+\n?(?:[ \t].*+\n?)*+)")
_SPACES = re.compile(rb"  +")
_SILENT = logging.Logger("dkim", logging.CRITICAL)


def _relaxed_body(body: bytes) -> bytes:
    """The library's own takes time with the square of a run of blanks."""
    single = _SPACES.sub(b" ", body.replace(b"\t", b" ")).replace(b" \r\n", b"\r\n")
    result: bytes = canonical.correct_empty_body(canonical.strip_trailing_lines(single))
    return result


canonical.Relaxed.canonicalize_body = staticmethod(_relaxed_body)


def verify(raw: Raw, keys: Mapping[str, Records]) -> tuple[Check, ...]:
    end = header_end(raw)
    message = dkim.DKIM(logger=_SILENT)
    # Not read by the library, which gives up at one odd line, and splits the body into lines.
    message.headers = _FIELD.findall(raw[: min(end, MAX_HEADER_BYTES)])
    message.body = raw[end + 2 :]
    fields = (value for name, value in message.headers if name.lower() == b"dkim-signature")
    signed = enumerate(tags_of(value.decode(errors="replace")) for value in fields)
    known = [(number, tags) for number, tags in signed if key_name(tags) in keys]
    order = list(keys)
    known.sort(key=lambda it: order.index(key_name(it[1])))
    return tuple(_verify(message, *it, keys[key_name(it[1])]) for it in known[:MAX_SIGNATURES])


def _verify(message: dkim.DKIM, number: int, tags: dict[str, str], records: Records) -> Check:
    domain = domain_of(tags["d"])
    if records is None:
        return Check(Result.TEMPERROR, domain, "its key could not be looked up")
    key = next((it for it in records if b"p=" in it.replace(b" ", b"")), b"")
    if not key or len(key) > MAX_KEY_BYTES:
        return Check(Result.FAIL, domain, "no key is published for it")
    if "from" not in re.split(r"\s*:\s*", tags.get("h", "")):
        return Check(Result.PERMERROR, domain, "it does not cover From")
    try:
        is_valid = message.verify(number, dnsfunc=lambda *_, **__: key)
    except Exception:  # the library raises many kinds on a malformed signature
        is_valid = False
    if not is_valid:
        return Check(Result.FAIL, domain, "it does not match the message")
    if tags.get("a") == "rsa-sha1":
        return Check(Result.POLICY, domain, "SHA-1 can be forged")
    if "l" in tags:
        is_relaxed = tags.get("c", "").endswith("/relaxed")
        body = (canonical.Relaxed if is_relaxed else canonical.Simple).canonicalize_body(
            message.body
        )
        if len(body) > int(tags["l"] or 0):
            return Check(Result.POLICY, domain, "it covers only a part of the text")
    return Check(Result.PASS, domain)
