"""The users whose own data is still to be read after a start. Only their own mail waits for it."""

import asyncio
import time
from collections.abc import Collection, Iterable, Iterator, Mapping

import numpy as np

from spamfilter.daemon.shared import shared_zeros

MAX_WAIT_SECONDS = 10.0  # of a message, which takes that long only if the database fails

_LOOK_SECONDS = 0.02


class UnreadUsers:
    def __init__(self, names: Mapping[str, list[str]]) -> None:
        """`names` are each user's stored ones."""
        self.names = dict(names)  # the supervisor's; it loses those that have been read
        self._users = [*names]
        self._numbers = {user: number for number, user in enumerate(names)}
        # Apart, since the supervisor writes the first and the workers the second.
        self._is_read, self._is_wanted = shared_zeros((2, len(names) + 1), np.bool_)

    def in_turn(self) -> Iterator[str]:
        """In the supervisor: first those for whom mail waits."""
        wanted = [self._users[number] for number in np.flatnonzero(self._is_wanted)]
        return (user for user in dict.fromkeys([*wanted, *self.names]) if user in self.names)

    def note_read(self, users: Iterable[str]) -> None:
        """In the supervisor, once their data has been posted."""
        for user in users:
            if self.names.pop(user, None) is not None:
                self._is_read[self._numbers[user]] = True
        self._is_read[-1] = not self.names

    @property
    def are_none(self) -> bool:
        return bool(self._is_read[-1])

    async def wait_for(self, users: Collection[str]) -> bool:
        """In a worker. Returns whether their data is there."""
        numbers = [self._numbers[user] for user in users if user in self._numbers]
        self._is_wanted[numbers] = True
        deadline = time.monotonic() + MAX_WAIT_SECONDS
        while not self._is_read[numbers].all():
            if time.monotonic() > deadline:
                return False
            await asyncio.sleep(_LOOK_SECONDS)
        return True
