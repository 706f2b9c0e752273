"""All that one worker has in hand, so that it can be finished before the worker ends."""

import asyncio
from collections import defaultdict
from typing import Any, Protocol

MAX_CONNECTIONS = 2_000  # for each worker, and each way in
MAX_RECIPIENTS = 10_000  # Postfix takes 1,000


class Line(Protocol):
    last_active: float
    # A client that is between messages gets this long to start the one that it came with.
    grace_seconds: float

    @property
    def is_in_transaction(self) -> bool: ...

    def close_for_restart(self) -> None: ...


class Traffic:
    def __init__(self) -> None:
        self.lines: defaultdict[str, set[Line]] = defaultdict(set)  # by the way in
        self.finishing: set[asyncio.Task[Any]] = set()
        self.takes_new_mail = True
