"""A worker's notes for the database, handed to the writer in batches."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

from spamfilter.errors import DatabaseFault, UserError
from spamfilter.jobs import Job, JobQueue

BATCH_SECONDS = 2.0
NOTES_AT_ONCE = 1_000
MAX_WAITING = 20_000  # while the database is locked. Notes past this are lost
NOTES_MADE_AT_ONCE = 20  # they are cheaper to make in a run, but no mail moves meanwhile

T = TypeVar("T")

log = logging.getLogger(__name__)


async def pause(seconds: float, until: asyncio.Event) -> None:
    """Not by `wait_for`, which in Python 3.11 can swallow the cancellation that ends a worker."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await until.wait()


class Batches(Generic[T]):
    """Notes wait while the database is locked, and are dropped if it refuses them."""

    def __init__(
        self,
        jobs: JobQueue,
        is_closing: asyncio.Event,
        job_for: Callable[[list[T]], Job[None]],
        at_once: int = NOTES_AT_ONCE,
        max_waiting: int = MAX_WAITING,
    ) -> None:
        self.seconds = BATCH_SECONDS
        self._jobs = jobs
        self._is_closing = is_closing
        self._job_for = job_for
        self._at_once = at_once
        self._max_waiting = max_waiting
        self._waiting: list[T] = []
        self._unmade: list[Callable[[], T | None]] = []
        self.writing: asyncio.Task[None] | None = None

    def add(self, note: T) -> bool:
        """Returns whether there was room."""
        if has_room := len(self._waiting) < self._max_waiting:
            self._waiting.append(note)
            self.writing = self.writing or asyncio.create_task(self._write())
        return has_room

    def add_later(self, make: Callable[[], T | None]) -> None:
        """For a note that takes work, and that may come to nothing."""
        self._unmade.append(make)
        self.writing = self.writing or asyncio.create_task(self._write())
        if len(self._unmade) == NOTES_MADE_AT_ONCE:
            asyncio.get_running_loop().call_soon(self._make)

    def _make(self) -> None:
        unmade, self._unmade = self._unmade, []
        for make in unmade:
            if (note := make()) is not None:
                self.add(note)

    async def _may_wait(self, fault: DatabaseFault) -> bool:
        """A stop does not wait for the database to come back."""
        return not self._is_closing.is_set()

    def _note_end(self, batch: list[T], error: UserError | None) -> None:
        if error:
            log.debug("%d notes are not saved: %s", len(batch), error)

    async def _write(self) -> None:
        try:
            while self._waiting or self._unmade:
                await pause(self.seconds, self._is_closing)
                self._make()
                while self._waiting and await self._write_some():
                    pass
        finally:
            self.writing = None

    async def _write_some(self) -> bool:
        """Returns whether to go on at once."""
        batch = self._waiting[: self._at_once]
        try:
            await self._jobs.call(self._job_for(batch))
            self._note_end(batch, None)
        except UserError as error:
            if isinstance(error, DatabaseFault) and await self._may_wait(error):
                return False
            self._note_end(batch, error)
        del self._waiting[: len(batch)]
        return len(self._waiting) >= self._at_once
