"""Memory that the supervisor writes and its workers read."""

import fcntl
import math
import mmap
import os
import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spamfilter.util.memory_file import memory_file

T = TypeVar("T")

_Extent = tuple[int, int]  # size and place
_MAX_GROWTH = 1.25  # through values that have been replaced


def shared_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    memory = mmap.mmap(-1, math.prod(shape) * np.dtype(dtype).itemsize)
    return np.frombuffer(memory, dtype=dtype).reshape(shape)


class Lock:
    """Between processes. Unlike a semaphore, it is freed when its holder is killed."""

    def __init__(self) -> None:
        self._file = memory_file("lock")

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
        self._file = memory_file("notice")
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


class SharedBuckets:
    """Byte strings up to one size. They are read without a lock, so a rare reading is half old.

    Short ones lie close together, so that a small site does not touch a page for each.
    """

    def __init__(self, count: int, size: int) -> None:
        self._rooms = [
            (room, mmap.mmap(-1, count * room)) for room in (size // 16, size // 4, size)
        ]
        self._lengths = memoryview(mmap.mmap(-1, count * 4)).cast("I")

    def __getitem__(self, number: int) -> bytes:
        length = self._lengths[number]
        room, memory = self._room_for(length)
        return memory[number * room : number * room + length]

    def __setitem__(self, number: int, data: bytes) -> None:
        room, memory = self._room_for(len(data))
        memory[number * room : number * room + len(data)] = data
        self._lengths[number] = len(data)

    def _room_for(self, length: int) -> tuple[int, mmap.mmap]:
        for pair in self._rooms:
            if length <= pair[0]:
                return pair
        raise ValueError(f"no bucket holds {length} bytes")


class SharedMapping(Mapping[str, bytes]):
    """Values that are too large together for each worker to have a copy."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._file = memory_file("mapping")
        self._posted: SharedValue[dict[str, _Extent]] = SharedValue()
        self._extents: dict[str, _Extent] = {}
        self._end = 0

    def post(self, changed: Mapping[str, bytes]) -> None:
        """An empty value removes its key."""
        with self._lock.held(to_write=True):
            extents = self._current()
            for key, value in changed.items():
                extents.pop(key, None)
                if value:
                    extents[key] = self._append(value)
            if self._end > _MAX_GROWTH * sum(size for size, _ in extents.values()):
                # The keys are in the order of their places, so no value is written over.
                self._end = 0
                for key, extent in extents.items():
                    extents[key] = self._append(os.pread(self._file.fileno(), *extent))
                os.ftruncate(self._file.fileno(), self._end)
            self._posted.post(extents)

    def __getitem__(self, key: str) -> bytes:
        if key not in self._current():  # as most are not, which needs no lock
            raise KeyError(key)
        with self._lock.held():
            return os.pread(self._file.fileno(), *self._current()[key])

    def __iter__(self) -> Iterator[str]:
        return iter(self._current())

    def __len__(self) -> int:
        return len(self._current())

    def _current(self) -> dict[str, _Extent]:
        if (extents := self._posted.news()) is not None:
            self._extents = extents
        return self._extents

    def _append(self, value: bytes) -> _Extent:
        os.pwrite(self._file.fileno(), value, self._end)
        self._end += len(value)
        return len(value), self._end - len(value)
