"""Workers for async tasks and scorers. All of them share one event loop."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import os
import threading
import types
from collections.abc import Awaitable, Callable, Generator
from contextvars import Context
from time import perf_counter
from typing import Any

from evalstand import _native
from evalstand._host import Host, call_in_scope

_LONGEST_TURN = 0.002
"""How many seconds a worker whose jobs never wait may keep the loop from the others."""


@functools.cache
def own_loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop for the life of each process, so that a client made at import works in every run."""
    loop = asyncio.new_event_loop()

    def keep_running() -> None:
        asyncio.set_event_loop(loop)
        while not loop.is_closed():
            # asyncio lets `sys.exit` in any task end the loop. Whoever awaits that task still gets it.
            with contextlib.suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    threading.Thread(target=keep_running, name="evalstand-loop", daemon=True).start()
    return loop


async def _as_coroutine(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


@types.coroutine
def _await_in(context: Context, value: Any) -> Generator[Any, Any, Any]:
    """Awaits `value` in a context of its own. A task for each case would do that at five times the cost."""
    while type(value) is not str and hasattr(type(value), "__await__"):
        steps = value if type(value) is types.CoroutineType else _as_coroutine(value)
        resume: Any = steps.send
        sent: Any = None
        while True:
            try:
                waiting_on = context.run(resume, sent)
            except StopIteration as done:
                value = done.value
                break
            try:
                resume, sent = steps.send, (yield waiting_on)
            except BaseException as error:
                resume, sent = steps.throw, error
    return value


class LoopWorkers:
    """The async lane of one host."""

    def __init__(self, host: Host, loop: asyncio.AbstractEventLoop | None) -> None:
        self._host = host
        self.loop = loop or own_loop(os.getpid())
        self._workers: set[asyncio.Task[None]] = set()
        self._running: dict[int | None, asyncio.Task[Any] | None] = {}

    def add_worker(self, engine: _native.Engine) -> None:
        self.loop.call_soon_threadsafe(self._start, engine)

    def call_soon(self, function: Callable[[], None]) -> None:
        self.loop.call_soon_threadsafe(function)

    def cancel(self, ticket: int) -> None:
        def cancel() -> None:
            if (task := self._running.pop(ticket, None)) is not None:
                task.cancel()

        self.loop.call_soon_threadsafe(cancel)

    def wait_for(self, awaitable: Awaitable[Any], context: Context, ticket: int | None) -> Any:
        """Blocks a thread until `awaitable` has run on the loop."""

        async def settle() -> tuple[Any, BaseException | None]:
            self._running[ticket] = asyncio.current_task()
            try:
                return await _await_in(context, awaitable), None
            except BaseException as error:
                return None, error
            finally:
                self._running.pop(ticket, None)

        value, error = asyncio.run_coroutine_threadsafe(settle(), self.loop).result()
        if error is not None:
            raise error
        return value

    def _start(self, engine: _native.Engine) -> None:
        worker = self.loop.create_task(self._work(engine))
        self._workers.add(worker)
        worker.add_done_callback(self._workers.discard)

    async def _work(self, engine: _native.Engine) -> None:
        host, running, task = self._host, self._running, asyncio.current_task()
        turn_began = perf_counter()
        while (job := engine.take()) is not None:
            context, ticket = host.context.copy(), job.ticket
            running[ticket] = task
            try:
                value = await _await_in(context, context.run(call_in_scope, job))
            except GeneratorExit:
                raise
            except BaseException as error:
                job.fail(host.failure(error))
                running.pop(ticket, None)
            else:
                job.finish(value)
            if running.pop(ticket, None) is None:
                # A cancelled task stays marked so, which would confuse the next case's timeouts.
                return self._start(engine)
            if perf_counter() - turn_began > _LONGEST_TURN:
                try:
                    await asyncio.sleep(0)
                except asyncio.CancelledError:
                    return self._start(engine)
                turn_began = perf_counter()
