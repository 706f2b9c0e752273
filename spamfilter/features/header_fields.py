"""Chooses the header fields that the learner reads, so that padding cannot crowd them out."""

from spamfilter.mail.additions import is_incidental
from spamfilter.mail.message import Mail
from spamfilter.mail.text import decode_words, plain

MAX_FIELD_CHARS = 400
MAX_HEADER_CHARS = 12_000
MAX_REPEATS = 12  # of one field
MAX_UNCOMMON_FIELDS = 40

_COMMON = frozenset(
    "authentication-results cc content-transfer-encoding content-type date dkim-signature "
    "errors-to from importance in-reply-to list-archive list-help list-id list-post "
    "list-subscribe list-unsubscribe list-unsubscribe-post message-id mime-version organization "
    "precedence received received-spf references reply-to sender subject to user-agent x-mailer "
    "x-priority".split()
)


def telling_fields(mail: Mail) -> list[tuple[str, str]]:
    """Names and values, in lower case and in plain form."""
    common, uncommon = [], []
    repeats: dict[str, int] = {}
    for name, value in mail.fields:
        if name in _COMMON:
            repeats[name] = repeats.get(name, 0) + 1
            if repeats[name] <= MAX_REPEATS and name != "subject":
                common.append((name, value))
        elif not is_incidental(name):
            uncommon.append((name, value))
    if len(uncommon) > MAX_UNCOMMON_FIELDS:
        uncommon = [("uncommon fields", "many")]

    fields = []
    room = MAX_HEADER_CHARS
    for name, value in (("subject", mail.subject), *common, *uncommon):
        value = plain(decode_words(value)[: 2 * MAX_FIELD_CHARS]).lower()[:MAX_FIELD_CHARS]
        if (room := room - len(value) - 1) < 0:
            break
        fields.append((name, value))
    return fields
