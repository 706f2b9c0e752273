"""Looks up and scans a message. Large or slow mail goes to a process that can be killed."""

import asyncio
import logging
import multiprocessing
import os
import signal
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from spamfilter.config import Config
from spamfilter.engine.filter import Filter
from spamfilter.engine.scan import Evidence
from spamfilter.learners.protocol import Allocate
from spamfilter.mail.attachments.sandbox import SandboxDown
from spamfilter.mail.facts import Arrival
from spamfilter.mail.files import File
from spamfilter.mail.message import Mail, Raw
from spamfilter.mail.mime import Structure
from spamfilter.mail.parse import parse, parse_header
from spamfilter.sender.questions import Answers

if TYPE_CHECKING:
    from spamfilter.sender.dns_checker import DnsChecker

# A child process costs a few milliseconds to start, so ordinary mail is scanned in the worker.
MAX_INLINE_BYTES = 256 * 1024
MAX_INLINE_BYTES_WITH_FILES = 1024 * 1024  # attached files cost next to nothing
MAX_INLINE_CPU_SECONDS = 0.25
MAX_SCAN_SECONDS = 20.0
MAX_WAIT_SECONDS = 30.0
MAX_READERS = 2  # so that one slow file holds up no other

T = TypeVar("T")

log = logging.getLogger(__name__)


class Busy(Exception):
    """The message waited too long for its turn or its recipients' data, or the sandbox is down."""


class _Overdue(BaseException):
    """Not an `Exception`, which a scan would take for a fault of its own."""


class Scanner:
    def __init__(
        self,
        dns_checker: "DnsChecker | None",
        has_data_of: Callable[[Iterable[str]], Awaitable[bool]] | None = None,
    ) -> None:
        """`has_data_of` recipients, if the filter may not have their own data yet."""
        self._dns_checker = dns_checker
        self._has_data_of = has_data_of
        self._turn = asyncio.Semaphore()
        self._readers = asyncio.Semaphore(MAX_READERS)
        self._is_scanning = False
        signal.signal(signal.SIGPROF, self._interrupt)

    async def scan(self, spam_filter: Filter, raw: Raw, arrival: Arrival) -> Evidence:
        """Raises `Busy`."""
        if self._has_data_of and not await self._has_data_of(arrival.recipients):
            raise Busy
        read, files = await self._read(spam_filter, raw)
        answers = await self._look_up(spam_filter, raw, arrival, read)
        return await self._run(
            raw,
            partial(spam_filter.scan_arriving, raw, arrival, answers, read, files),
            otherwise=partial(spam_filter.scan_partly, raw, arrival, answers, files),
        )

    async def _read(
        self, spam_filter: Filter, raw: Raw
    ) -> tuple[Callable[[Raw], Mail], list[File]]:
        """Asks the sandbox if need be. Returns what gives the whole `Mail`, and its answer."""
        mail = None
        if len(raw) <= MAX_INLINE_BYTES:
            with suppress(_Overdue, Exception):  # the scan will meet the same fault
                mail = self._inline(lambda: parse(raw))
        if mail and not mail.has_unread_files:
            return lambda _raw: mail, []
        sandbox = spam_filter.sandbox
        with_ocr = spam_filter.config.reading.ocr and (
            mail.is_little_but_images
            if mail
            else await self._run(raw, partial(_is_little_but_images, raw), otherwise=bool)
        )
        try:
            async with _waiting_for(self._readers):
                files = await sandbox.read_async(raw, with_ocr=with_ocr)
        except SandboxDown as error:
            log.error("%s", error)
            raise Busy from error
        return partial(parse, files=files), files

    async def _look_up(
        self, spam_filter: Filter, raw: Raw, arrival: Arrival, read: Callable[[Raw], Mail]
    ) -> Answers | None:
        if not self._dns_checker:
            return None
        from_header = partial(spam_filter.questions, raw, arrival, parse_header)
        if spam_filter.sender_checker.asks_about_urls:
            whole = partial(spam_filter.questions, raw, arrival, read)
            questions = await self._run(raw, whole, otherwise=from_header)
        else:
            questions = from_header()
        return None if questions.are_none else await self._dns_checker.answer(questions)

    async def _run(self, raw: Raw, work: Callable[[], T], *, otherwise: Callable[[], T]) -> T:
        """Work on a message. If it runs out of time or memory, something quicker is done."""
        with suppress(_Overdue):
            if len(raw) <= MAX_INLINE_BYTES or self._inline(lambda: _is_mostly_files(raw)):
                return self._inline(work)
        async with _waiting_for(self._turn):
            try:
                return await _in_child(work)
            except (TimeoutError, EOFError):
                log.warning("a scan of %d bytes ran out of time or memory", len(raw))
                return otherwise()

    def _inline(self, work: Callable[[], T]) -> T:
        self._is_scanning = True
        signal.setitimer(signal.ITIMER_PROF, MAX_INLINE_CPU_SECONDS)
        try:
            return work()
        finally:
            self._is_scanning = False
            signal.setitimer(signal.ITIMER_PROF, 0)

    def _interrupt(self, _number: int, _frame: object) -> None:
        if self._is_scanning:
            self._is_scanning = False
            raise _Overdue


def open_dns_checker(config: Config, allocate: Allocate = np.zeros) -> "DnsChecker | None":
    if not config.dns.enabled:
        return None
    from spamfilter.sender.dns_checker import DnsChecker  # whose libraries take a while to import

    return DnsChecker(config.dns, allocate)


@asynccontextmanager
async def _waiting_for(turn: asyncio.Semaphore) -> AsyncIterator[None]:
    try:
        await asyncio.wait_for(turn.acquire(), MAX_WAIT_SECONDS)
    except TimeoutError:
        raise Busy from None
    try:
        yield
    finally:
        turn.release()


def _is_little_but_images(raw: Raw) -> bool:
    with suppress(Exception):
        return parse(raw).is_little_but_images
    return False


def _is_mostly_files(raw: Raw) -> bool:
    if len(raw) > MAX_INLINE_BYTES_WITH_FILES:
        return False
    with suppress(Exception):  # the scan will meet the same fault, and deal with it
        files = sum(part.end - part.start for part in Structure(raw).parts() if not part.is_text)
        return len(raw) - files <= MAX_INLINE_BYTES
    return False


async def _in_child(work: Callable[[], T]) -> T:
    context = multiprocessing.get_context("fork")
    results, sending_end = context.Pipe(duplex=False)
    with results:
        with sending_end:
            child = context.Process(target=lambda: sending_end.send(work()))
            child.start()
        try:
            await asyncio.wait_for(_readable(results), MAX_SCAN_SECONDS)
            # The loop has made the pipe non-blocking, and a result may not fit in it at once.
            os.set_blocking(results.fileno(), True)
            result: T = results.recv()
            return result
        finally:
            child.kill()
            child.join()
            child.close()


async def _readable(pipe: "Connection[None, Any]") -> None:
    loop = asyncio.get_running_loop()
    ready = asyncio.Event()
    loop.add_reader(pipe.fileno(), ready.set)
    try:
        await ready.wait()
    finally:
        loop.remove_reader(pipe.fileno())
