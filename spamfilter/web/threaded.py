"""Keeps slow clients from taking up the threads that serve pages."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from a2wsgi import WSGIMiddleware
from flask import Flask

from spamfilter.web.app import MAX_FORM_BYTES

PAGE_THREADS = 8
MAX_FORM_SECONDS = 15

_MONITORING = ("/healthz", "/metrics")

_Event = dict[str, Any]


class Threaded:
    """The ASGI side. A stranger's request has come whole before it gets a thread."""

    def __init__(self, app: Flask) -> None:
        self._pages: Any = WSGIMiddleware(app, PAGE_THREADS)  # type: ignore[arg-type]
        self._monitoring: Any = WSGIMiddleware(app, 1)  # type: ignore[arg-type]

    async def __call__(
        self,
        scope: _Event,
        receive: Callable[[], Awaitable[_Event]],
        send: Callable[[_Event], Awaitable[None]],
    ) -> None:
        events: deque[_Event] = deque()
        size = 0
        try:
            async with asyncio.timeout(MAX_FORM_SECONDS):
                # More than this is read only for someone who has logged in.
                while size <= MAX_FORM_BYTES and (not events or events[-1].get("more_body")):
                    events.append(await receive())
                    size += len(events[-1].get("body", b""))
        except TimeoutError:
            await send(
                {
                    "type": "http.response.start",
                    "status": 408,
                    "headers": [(b"connection", b"close")],
                }
            )
            await send({"type": "http.response.body"})
            return

        async def replay() -> _Event:
            return events.popleft() if events else await receive()

        await (self._monitoring if scope["path"].endswith(_MONITORING) else self._pages)(
            scope, replay, send
        )
