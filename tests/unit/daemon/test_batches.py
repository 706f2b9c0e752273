"""A worker's end."""

import asyncio
from unittest.mock import AsyncMock

from spamfilter.daemon.batches import NOTES_MADE_AT_ONCE, Batches, pause


def test_a_pause_never_swallows_a_cancellation():
    async def is_cancelled(after_steps):
        is_closing = asyncio.Event()
        is_closing.set()

        async def retry():
            for _ in range(20):
                await pause(1, is_closing)
                await asyncio.sleep(0)

        task = asyncio.create_task(retry())
        for _ in range(after_steps):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])
        return task.cancelled()

    assert all(asyncio.run(is_cancelled(steps)) for steps in range(10))


def test_notes_that_are_made_later_are_saved_in_order_at_a_stop():
    async def save(count):
        jobs, is_closing = AsyncMock(), asyncio.Event()
        batches = Batches(jobs, is_closing, tuple)
        for number in range(count):
            batches.add_later(lambda number=number: number if number % 3 else None)
            await asyncio.sleep(0)
        is_closing.set()
        await batches.writing
        return [note for call in jobs.call.await_args_list for note in call.args[0]]

    count = 2 * NOTES_MADE_AT_ONCE + 5
    assert asyncio.run(save(count)) == [number for number in range(count) if number % 3]
