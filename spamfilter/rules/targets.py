"""The texts in a message that each kind of pattern is tried on."""

from collections.abc import Callable, Iterable

from spamfilter.mail.message import Mail
from spamfilter.mail.text import folded, plain

HEADER = "header:"  # followed by the field's name in lower case


def _with_plain_forms(texts: Iterable[str]) -> list[str]:
    return [form for text in texts for form in (text, plain(text))]


def _body(mail: Mail) -> list[str]:
    unseen = filter(None, (mail.hidden_text, mail.other_text))
    return [mail.text, mail.plain_text, *_with_plain_forms(unseen)]


def _attachments(mail: Mail) -> list[str]:
    inside = (f"{file.name}/{name}" for file in mail.attachments for name in file.contents)
    return _with_plain_forms([*(file.name for file in mail.attachments), *inside])


TARGETS: dict[str, Callable[[Mail], Iterable[str]]] = {
    "subject": lambda mail: (mail.subject, mail.plain_subject),
    "body": _body,
    "text": lambda mail: (mail.folded_text,),
    "html": lambda mail: mail.html,
    "url": lambda mail: (url for link in mail.links for url in (link.url, link.target)),
    "link": lambda mail: (link.target for link in mail.links if not link.embedded),
    "author": lambda mail: (folded(plain(f"{name} <{address}>")) for name, address in mail.authors),
    "attachment": _attachments,
}


def lists_things(target: str) -> bool:
    """Whether its texts are different things, rather than forms of one."""
    return target in ("link", "html")


def texts(mail: Mail, target: str) -> Iterable[str]:
    if target.startswith(HEADER):
        return _with_plain_forms(mail.header(target.removeprefix(HEADER)))
    return TARGETS[target](mail)
