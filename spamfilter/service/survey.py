"""Sets a mailbox beside what was seen of it last time, and says what its changes teach."""

from collections.abc import Iterable, Mapping

from spamfilter.learners.protocol import Label
from spamfilter.mail.saved import SavedMessage
from spamfilter.mailboxes.mailbox import Item
from spamfilter.store.lessons import Origin
from spamfilter.store.synced import Seen

_ORIGINS_IN_JUNK = {True: Origin.AUTOMATIC, False: Origin.PERSON, None: Origin.IMPORT}


class Survey:
    def __init__(self, items: Iterable[Item], seen: Mapping[str, Seen]) -> None:
        self._items = {item.place: item for item in items}
        self._seen = seen
        self.gone = seen.keys() - self._items.keys()
        self._left = {(seen[place].in_junk, seen[place].identity) for place in self.gone}
        self._has_junk_left = any(in_junk for in_junk, _ in self._left)
        self._in_junk = {
            it.identity for place, it in seen.items() if it.in_junk and place in self._items
        } - {None}

    def divide(self, most: int, max_bytes: int) -> tuple[list[Item], dict[str, Seen]]:
        """What to fetch, up to the latest `most` of each kind, and what to note of the rest."""
        wanted: dict[bool, list[Item]] = {True: [], False: []}
        noted = {}
        for item in sorted(self._items.values(), key=lambda it: (-it.arrival, it.place)):
            if not self._is_due(item):
                if item.place not in self._seen:
                    noted[item.place] = Seen(item.in_junk, is_settled=False)
            elif len(wanted[item.in_junk]) < most and item.size <= max_bytes:
                wanted[item.in_junk].append(item)
            else:
                noted[item.place] = Seen(item.in_junk, is_settled=True)
        return wanted[True] + wanted[False], noted

    def lesson(self, item: Item, message: SavedMessage) -> tuple[Label, Origin] | None:
        was_moved = (not item.in_junk, message.identity) in self._left
        if item.in_junk:
            self._in_junk.add(message.identity)
            # If a filter passed it, a person has put it there. With no mark, nobody can tell.
            return Label.SPAM, Origin.PERSON if was_moved else _ORIGINS_IN_JUNK[message.is_tagged]
        if message.identity in self._in_junk or not (was_moved or item.is_read):
            return None
        return Label.HAM, Origin.PERSON if was_moved else Origin.IMPORT

    def _is_due(self, item: Item) -> bool:
        seen = self._seen.get(item.place)
        if not seen:
            return item.in_junk or item.is_read or self._has_junk_left
        if seen.is_settled or seen.identity in self._in_junk:
            return False
        return item.is_read or (seen.identity is not None and (True, seen.identity) in self._left)
