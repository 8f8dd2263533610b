"""Awaits Rust's futures. Its threads never call Python, so one thread of Python's wakes the loops."""

from __future__ import annotations

import _thread
import asyncio
import contextlib
import functools
import itertools
import os
from typing import TypeVar

from evalstand import _native

T = TypeVar("T")


class _Waker:
    def __init__(self) -> None:
        self.inbox = _native.Inbox()
        self.tokens = itertools.count()
        self.waiting: dict[int, asyncio.Future[None]] = {}
        # Not a `threading.Thread`, which would hold on to the result that happened to start it.
        _thread.start_new_thread(self._run, ())

    def _run(self) -> None:
        while True:
            self._wake(self.inbox.take())

    def _wake(self, tokens: list[int]) -> None:
        by_loop: dict[asyncio.AbstractEventLoop, list[asyncio.Future[None]]] = {}
        for token in tokens:
            if (ended := self.waiting.pop(token, None)) is not None:
                by_loop.setdefault(ended.get_loop(), []).append(ended)
        for loop, batch in by_loop.items():
            # The loop may have been closed meanwhile.
            with contextlib.suppress(RuntimeError):
                loop.call_soon_threadsafe(_resolve, batch)


def _resolve(batch: list[asyncio.Future[None]]) -> None:
    for ended in batch:
        if not ended.done():
            ended.set_result(None)


@functools.cache
def _waker(process: int) -> _Waker:
    return _Waker()


async def settle(pending: _native.Pending[T]) -> T:
    """What `await pending` does."""
    waker = _waker(os.getpid())
    token = next(waker.tokens)
    waker.waiting[token] = ended = asyncio.get_running_loop().create_future()
    try:
        pending.start(waker.inbox, token)
        await ended
    except BaseException:
        waker.waiting.pop(token, None)
        pending.cancel()
        raise
    return pending.result()
