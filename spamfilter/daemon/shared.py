"""Memory that the supervisor writes and its workers read."""

import fcntl
import math
import mmap
import os
import pickle
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

T = TypeVar("T")


def shared_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    memory = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype=dtype).reshape(shape)


class Lock:
    """Between processes. Unlike a semaphore, it is freed when its holder is killed."""

    def __init__(self) -> None:
        self._file = os.fdopen(os.memfd_create("lock"), "r+b")

    @contextmanager
    def held(self, *, to_write: bool = False) -> Iterator[None]:
        fcntl.lockf(self._file, fcntl.LOCK_EX if to_write else fcntl.LOCK_SH)
        try:
            yield
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN)


class SharedValue(Generic[T]):
    """A small value. Looking whether it has changed costs a reader next to nothing."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._file = os.fdopen(os.memfd_create("notice"), "r+b")
        self._edition_and_size = shared_zeros((2,), np.int64)
        self._edition_read = 0

    def post(self, value: T) -> None:
        data = pickle.dumps(value)
        with self._lock.held(to_write=True):
            os.pwrite(self._file.fileno(), data, 0)
            self._edition_and_size[:] = self._edition_and_size[0] + 1, len(data)

    def news(self) -> T | None:
        if self._edition_and_size[0] == self._edition_read:
            return None
        with self._lock.held():
            self._edition_read, size = self._edition_and_size.tolist()
            value: T = pickle.loads(os.pread(self._file.fileno(), size, 0))
        return value
