"""Forks the supervisor's processes."""

import ctypes
import gc
import multiprocessing
import signal
import socket
from collections.abc import Callable, Iterable
from multiprocessing.process import BaseProcess

_OBJECTS_BETWEEN_COLLECTIONS = 5_000  # by default, most scans would be interrupted by one
_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None)  # only glibc has it


def fork(run: Callable[[], None], unused: Iterable[socket.socket]) -> BaseProcess:
    """Signals are held back until the child calls `heed_signals`."""

    def begin() -> None:
        for listener in unused:  # or its port would stay open after a reload or a stop
            listener.close()
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        run()

    process = multiprocessing.get_context("fork").Process(target=begin)
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
    return process


def give_back_memory() -> None:
    """The C library keeps what has been freed, such as the room that a large message took."""
    if _malloc_trim:
        _malloc_trim(0)


def heed_signals() -> None:
    """Once the child has its own handler for SIGTERM, unless that is to end it at once."""
    # A terminal sends these to every process, and the supervisor acts on them.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _SIGNALS)
