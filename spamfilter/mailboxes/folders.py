"""Tells from a folder's name what it holds, in the languages of the usual mail programs."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import Enum, auto

from spamfilter.config import Sync

_JUNK = (
    "junk, spam, junk e-mail, junk email, junk mail, junk-e-mail, bulk mail, spamverdacht, "
    "indésirables, courrier indésirable, pourriel, correo no deseado, no deseado, lixo eletrônico, "
    "lixo eletrónico, posta indesiderata, ongewenste e-mail, ongewenst, спам, 迷惑メール"
)
_IGNORED = (
    "trash, bin, deleted, deleted items, deleted messages, sent, draft, drafts, templates, outbox, "
    "unsent messages, notes, calendar, contacts, tasks, quarantine, virus, expunged, "
    "papierkorb, gelöschte elemente, gelöschte objekte, gelöscht, gesendet, gesendete elemente, "
    "gesendete objekte, entwürfe, corbeille, éléments supprimés, envoyés, éléments envoyés, "
    "messages envoyés, brouillons, papelera, elementos eliminados, enviados, elementos enviados, "
    "borradores, lixeira, itens excluídos, itens enviados, rascunhos, cestino, posta eliminata, "
    "inviata, posta inviata, bozze, prullenbak, verwijderde items, verzonden, verzonden items, "
    "concepten, корзина, удаленные, отправленные, черновики, ゴミ箱, 送信済み, 下書き"
)
_UNCLEAR = re.compile(r"^sent[\W_\d]|spam|junk")  # Sent Items, sent-mail, probably-spam
_ROOTS = ("inbox", "[gmail]", "[google mail]")


class Holds(Enum):
    JUNK = auto()
    KEPT = auto()
    NOTHING_TO_LEARN = auto()


class Folders:
    def __init__(self, settings: Sync) -> None:
        self._junk = _spelt(_JUNK.split(",")) - _spelt(settings.ignored_folders)
        self._junk |= _spelt(settings.junk_folders)
        self._ignored = _spelt([*_IGNORED.split(","), *settings.ignored_folders])

    def holds(self, path: Sequence[str]) -> Holds:
        names = [_spelling(name) for name in path]
        if len(names) > 1 and names[0] in _ROOTS:
            del names[0]
        if "/".join(names) in self._junk:
            return Holds.JUNK
        # What lies below Junk, or is called so further down, could be either.
        starts = ("/".join(names[:length]) for length in range(len(names) + 1))
        is_unclear = any(
            name in self._ignored or name in self._junk or _UNCLEAR.search(name)
            for name in (*names, *starts)
        )
        return Holds.NOTHING_TO_LEARN if is_unclear else Holds.KEPT


def _spelling(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def _spelt(names: Iterable[str]) -> set[str]:
    return {_spelling(name).removeprefix(".").removeprefix("inbox/") for name in names}
