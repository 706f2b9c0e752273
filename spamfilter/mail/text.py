"""Mail's encodings to text, and text to the plain form that rules and the learner read."""

import binascii
import re
import unicodedata
from itertools import groupby
from typing import Literal

import webencodings

_NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
_ENCODED_WORD = r"=\?([^?\s]*)\?([bBqQ])\?([^?]*)\?="
_ENCODED_WORDS = re.compile(_ENCODED_WORD)
_ENCODED_RUN = re.compile(rf"{_ENCODED_WORD}(?:\s*{_ENCODED_WORD})*")

_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u2800\u3164\ufe00-\ufe0f\ufeff\uffa0\U000e0000-\U000e01ef]+"
)
# Cyrillic, Greek and Armenian letters, and the Latin letter that each passes for.
_LOOK_ALIKES = (
    ("аеорсухіјѕԁһԛԝӏѵкпгԍ", "aeopcyxijsdhqwlvknrg"),
    ("АВЕКМНОРСТХУІЈЅԚԜӀ", "ABEKMHOPCTXYIJSQWI"),
    ("αειοκνρτυχγ", "aeiokvptuxy"),
    ("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧ", "ABEZHIKMNOPTYX"),
    ("օոսց", "onug"),
)
_FOREIGN = "".join(foreign for foreign, _ in _LOOK_ALIKES)
_TO_LATIN = str.maketrans(_FOREIGN, "".join(latin for _, latin in _LOOK_ALIKES))
_LOOK_ALIKE = re.compile(f"[{_FOREIGN}]")
_LATIN = "a-zA-ZÀ-ÖØ-öø-ÿ"
# A word of Latin letters and look-alikes only, with some of each. Honest words in those
# scripts hold no Latin letter, or a letter that has no Latin twin.
_MIXED_WORD = re.compile(
    rf"(?<![^\W\d_])(?=[{_FOREIGN}]*+[{_LATIN}])(?=[{_LATIN}]*+[{_FOREIGN}])"
    rf"[{_LATIN}{_FOREIGN}]++(?![^\W\d_])"
)
_ASCII = bytes(range(128))
_ACCENTS = re.compile("[\u0300-\u036f]+")
# Normalising is quadratic in a run of combining marks, so it is done in pieces.
_NORMALISE_CHARS = 2_000


def decode_text(data: bytes, charset: str = "") -> str:
    """Text as a mail client shows it, which takes a missing or Western label as a hint only."""
    encoding = webencodings.lookup(charset) if charset else None
    if encoding is None or encoding.name in ("windows-1252", "replacement"):
        try:
            return data.decode()
        except UnicodeDecodeError:
            encoding = "windows-1252"
    text: str = webencodings.decode(data, encoding)[0]
    return text


def decode_base64(data: bytes) -> bytes:
    """Whatever can be read, despite stray characters and missing or repeated padding."""
    runs = data.translate(None, _NOT_BASE64).split(b"=")
    whole_runs = (run[:-1] if len(run) % 4 == 1 else run for run in runs if run)
    return b"".join(binascii.a2b_base64(run + b"==") for run in whole_runs)


def decode_words(value: str) -> str:
    """Decode the RFC 2047 words in a header value."""
    return _ENCODED_RUN.sub(_decode_run, value) if "=?" in value else value


def _decode_run(run: re.Match[str]) -> str:
    # Senders split words in the middle of a character, so bytes are joined before decoding.
    by_charset = groupby(_ENCODED_WORDS.findall(run[0]), key=lambda word: word[0].lower())
    return "".join(
        decode_text(
            b"".join(_word_bytes(kind, payload.encode()) for _, kind, payload in words),
            charset.partition("*")[0],
        )
        for charset, words in by_charset
    )


def _word_bytes(kind: str, payload: bytes) -> bytes:
    return decode_base64(payload) if kind in "bB" else binascii.a2b_qp(payload, header=True)


def plain(text: str) -> str:
    """Text without its disguises: NFKC, nothing invisible, no look-alikes, single spaces."""
    if not text.isascii():
        text = text.replace("\xa0", " ")  # often all that there is to normalise
        if _INVISIBLE.search(_beyond_ascii(text)):
            text = _INVISIBLE.sub("", text)
        text = _in_pieces("NFKC", text)
        if _LOOK_ALIKE.search(_beyond_ascii(text)):
            text = _MIXED_WORD.sub(lambda word: word[0].translate(_TO_LATIN), text)
    return single_spaced(text)


def single_spaced(text: str) -> str:
    line = text.replace("\n", " ")
    if "  " not in line and line.isprintable():
        return line.strip()
    return " ".join(line.split())


def folded(plain_text: str) -> str:
    """In lower case and without accents, so that one ASCII pattern fits every spelling."""
    if plain_text.isascii():
        return plain_text.lower()
    text = _in_pieces("NFD", plain_text.casefold().replace("’", "'"))
    return _ACCENTS.sub("", text) if _ACCENTS.search(_beyond_ascii(text)) else text


def _beyond_ascii(text: str) -> str:
    """Picking out these few characters is ten times quicker than searching all."""
    return text.encode("utf-8", "replace").translate(None, _ASCII).decode()


def _in_pieces(form: Literal["NFD", "NFKC"], text: str) -> str:
    starts = range(0, len(text), _NORMALISE_CHARS)
    return "".join(unicodedata.normalize(form, text[at : at + _NORMALISE_CHARS]) for at in starts)


def with_crlf(data: bytes) -> bytes:
    """The same bytes, with each bare CR or LF made CRLF."""
    if data.count(b"\r\n") * 2 == len(data) - len(data.translate(None, b"\r\n")):
        return data
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n").replace(b"\n", b"\r\n")
