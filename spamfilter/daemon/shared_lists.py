"""Passes the stored list entries from the supervisor to its workers, as edits where it can."""

from spamfilter.daemon.shared import SharedValue
from spamfilter.rules.lists import Entry, Lists

MAX_EDITS = 2_000  # since all entries were last passed on, which takes a worker a while


class SharedLists:
    def __init__(self, configured: Lists) -> None:
        self._configured = configured
        self._lists = Lists(base=configured)
        # Each comes with the number of the edition that it is, or that it edits.
        self._editions: SharedValue[tuple[int, list[Entry]]] = SharedValue()
        self._edits: SharedValue[tuple[int, dict[Entry, bool]]] = SharedValue()
        self._edition = 0
        self._posted: dict[Entry, bool] = {}

    def post(self, entries: list[Entry]) -> None:
        listed = self.current().own_entries
        if len(entries) > len(listed) + MAX_EDITS:
            self._post_edition(entries)
        else:
            self.post_edits({entry: entry not in listed for entry in listed ^ set(entries)})

    def post_edits(self, is_listed: dict[Entry, bool]) -> None:
        """All edits of an edition go together, since a worker may have missed some."""
        lists = self.current()
        self._posted |= is_listed
        if len(self._posted) <= MAX_EDITS:
            self._edits.post((self._edition, self._posted))
            return
        kept = (entry for entry in lists.own_entries if entry not in is_listed)
        self._post_edition([*kept, *filter(is_listed.get, is_listed)])

    def _post_edition(self, entries: list[Entry]) -> None:
        self._posted = {}
        self._editions.post((self._edition + 1, entries))

    def current(self) -> Lists:
        edits = self._edits.news()  # first, so that their edition is there to be read
        if edition := self._editions.news():
            self._edition, self._lists = edition[0], Lists(edition[1], base=self._configured)
        if edits and edits[0] == self._edition:
            self._lists.edit(edits[1])
        return self._lists
