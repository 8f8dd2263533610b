"""Python's side of the engine: workers that pull jobs, call the user's code and reply."""

from __future__ import annotations

import contextvars
import sys
import threading
from importlib import import_module
from time import perf_counter

from evalstand import _native
from evalstand._scope import CURRENT, HOOKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from collections.abc import Awaitable, Callable
    from typing import Any

    from evalstand._dask.cluster import Cluster
    from evalstand._loop import LoopWorkers


def call_in_scope(job: _native.Job) -> Any:
    CURRENT.set(job)
    return job.call()


def _warm_up() -> None:
    """If the code may call a model, pays for our own start-up before any result's clock runs."""
    sends = "evalstand.llm" in sys.modules
    if sends or any(name in sys.modules for name in ("httpx", "httpx2", "aiohttp", "urllib3")):
        _native.warm_up(sends)
    if sends and "asyncio" in sys.modules:
        import_module("evalstand._future")


class Host:
    """Runs the Python code of evals that share one import path.

    Sync code runs on daemon threads, so that one that never returns cannot keep the process alive.
    """

    def __init__(
        self,
        settings: _native.Settings,
        interrupt: Callable[[], None],
        *,
        enter_folder: Callable[[], None] = lambda: None,
        loop: AbstractEventLoop | None = None,
        cluster: Cluster | None = None,
    ) -> None:
        self.settings = settings
        self.interrupt = interrupt
        self.enter_folder = enter_folder
        self.cluster = cluster
        self.native = _native.Host(self)
        self.context = contextvars.copy_context()
        self.has_abandoned_work = False
        self.at_end: set[Callable[[], None]] = set()
        self._loop = loop
        self._loop_workers: LoopWorkers | None = None
        self._lock = threading.Lock()

    def begin(self) -> None:
        self.enter_folder()
        if self._loop is None:
            # What fixtures and imports have set by now is what each case starts with.
            self.context = contextvars.copy_context()
        HOOKS.install(self.settings)
        _warm_up()

    def end(self) -> None:
        try:
            while self.at_end:
                self.at_end.pop()()
        finally:
            HOOKS.remove()

    def add_worker(self, engine: _native.Engine, is_async: bool) -> None:
        if is_async:
            self._on_loop().add_worker(engine)
        else:
            threading.Thread(target=self._work, args=(engine,), name="evalstand", daemon=True).start()

    def cancel(self, ticket: int) -> None:
        self.has_abandoned_work = True
        if self.cluster is not None:
            self.cluster.cancel(ticket)
        if self._loop_workers is not None:
            self._loop_workers.cancel(ticket)

    def capacity(self) -> int:
        return 0 if self.cluster is None else max(self.cluster.threads, 1)

    def probe(self, beat: Callable[[], None]) -> None:
        """That this runs shows that Python's lock is free. The loop must show for itself that it turns."""
        if self._loop_workers is None:
            beat()
        else:
            self._loop_workers.call_soon(beat)

    def wait_for(self, awaitable: Awaitable[Any]) -> Any:
        """Awaits on the loop that the tasks use, since a client belongs to the loop that first used it."""
        return self._on_loop().wait_for(awaitable, self.context.copy(), None)

    def loop(self) -> AbstractEventLoop:
        return self._on_loop().loop

    def failure(self, error: BaseException) -> tuple[str, list[str]]:
        from evalstand import _failure

        if self.settings.pdb:
            _failure.debug(error)
        return _failure.describe(error)

    def _on_loop(self) -> LoopWorkers:
        with self._lock:
            if self._loop_workers is None:
                from evalstand._loop import LoopWorkers

                self._loop_workers = LoopWorkers(self, self._loop)
            return self._loop_workers

    def _work(self, engine: _native.Engine) -> None:
        while True:
            while (job := engine.take()) is not None:
                context = self.context.copy()
                try:
                    value = context.run(call_in_scope, job)
                    if type(value) is not str and hasattr(type(value), "__await__"):
                        began, loop = perf_counter(), self._on_loop()
                        job.discount(perf_counter() - began)
                        value = loop.wait_for(value, context, job.ticket)
                except BaseException as error:
                    job.fail(self.failure(error))
                else:
                    job.finish(value)
            if not engine.rest():
                return
