"""The fixture of each result: entered before its task, and left once it is scored."""

from __future__ import annotations

import contextlib
import functools
import inspect
import threading
import time
from collections.abc import Callable
from contextvars import Context, copy_context
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, cast

from evalstand._scope import CURRENT

if TYPE_CHECKING:
    from evalstand._host import Host
    from evalstand._models import Case
    from evalstand._native import Job

_LAST_SECONDS = 5
"""How long a run that was interrupted waits for its fixtures."""


def check(name: str, fixture: Any) -> None:
    """Refuses what cannot make a new fixture for each result."""
    if not callable(fixture) or hasattr(type(fixture), "__enter__") or hasattr(type(fixture), "__aenter__"):
        raise TypeError(
            f"the fixture of `{name}` must be a function that makes one for each result, "
            "as in fixture=shop and not fixture=shop()"
        )


def _parameters(function: Any) -> tuple[list[str], list[str]]:
    """The names of all the parameters, and of those that need an argument by position."""
    try:
        found = inspect.signature(function).parameters.values()
    except ValueError:
        return [], []
    needed = [it.name for it in found if it.kind <= it.POSITIONAL_OR_KEYWORD and it.default is it.empty]
    return [it.name for it in found], needed


class Fixtures:
    """Makes the fixtures of one eval, and has its code run beside them."""

    def __init__(self, make: Callable[..., Any], host: Host) -> None:
        names, needed = _parameters(make)
        if inspect.isgeneratorfunction(make):
            make = contextlib.contextmanager(make)
        elif inspect.isasyncgenfunction(make):
            make = contextlib.asynccontextmanager(make)
        self._make, self._host = make, host
        self._case_by_position, self._case_by_name = bool(needed), "case" in names and not needed
        self._open: set[Fixture] = set()

    def set_up(self, case: Case) -> Fixture:
        given = [case] if self._case_by_position else []
        make = functools.partial(self._make, *given, **({"case": case} if self._case_by_name else {}))
        fixture, job = Fixture(self._open.discard), cast("Job", CURRENT.get())
        self._open.add(fixture)
        self._host.at_end.add(self.tear_down_the_rest)
        try:
            fixture.enter(make, self._host)
        except BaseException:
            fixture.tear_down()
            raise
        if not job.is_open():
            # It took too long, and its result has ended without it.
            fixture.tear_down()
        return fixture

    def tear_down_the_rest(self) -> None:
        def quietly(fixture: Fixture) -> None:
            with contextlib.suppress(BaseException):
                fixture.tear_down()

        threads = [threading.Thread(target=quietly, args=(it,), daemon=True) for it in self._open.copy()]
        for thread in threads:
            thread.start()
        deadline = time.monotonic() + _LAST_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))

    def task(self, task: Callable[..., Any], is_async: bool, bot: Any) -> Callable[..., Any]:
        """`task`, given the fixture if it needs a second argument, or if it or its `bot` names it."""
        names, needed = _parameters(task)
        names = names if bot is None else _parameters(bot)[0]

        def call(input: Any) -> Any:
            value = cast("Job", CURRENT.get()).fixture().value
            if "fixture" in names:
                return task(input, fixture=value)
            return task(input, value) if len(needed) == 2 else task(input)

        return self.beside(call, is_async)

    @staticmethod
    def beside(function: Callable[..., Any], is_async: bool) -> Callable[..., Any]:
        """`function`, with the fixture's context variables and, unless it is async, on its thread."""

        def call(*arguments: Any) -> Any:
            fixture = cast("Job", CURRENT.get()).fixture()
            if fixture is not None:
                fixture.share_variables()
            if fixture is None or is_async:
                return function(*arguments)
            return fixture.on_thread(copy_context(), function, *arguments)

        return call


class Fixture:
    """One result's fixture. It has a thread of its own, since a connection to SQLite works on no other."""

    def __init__(self, forget: Callable[[Fixture], None]) -> None:
        self.value: Any = None
        self._forget = forget
        self._context = self._variables = copy_context()
        self._exits: list[Callable[[], Any]] = []
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._busy = threading.Lock()
        self._has_thread = True
        threading.Thread(target=self._serve, name="evalstand-fixture", daemon=True).start()

    def _serve(self) -> None:
        while (call := self._calls.get()) is not None:
            call()

    def on_thread(self, context: Context, function: Callable[..., Any], *arguments: Any) -> Any:
        """While code that has timed out holds the fixture's thread, the caller's own must do."""
        if not (self._has_thread and self._busy.acquire(blocking=False)):
            return context.run(function, *arguments)
        # A `Future` would take longer than a small fixture does.
        outcome: SimpleQueue[tuple[Any, BaseException | None]] = SimpleQueue()

        def call() -> None:
            try:
                outcome.put((context.run(function, *arguments), None))
            except BaseException as error:
                outcome.put((None, error))

        self._calls.put(call)
        try:
            value, error = outcome.get()
        finally:
            self._busy.release()
        if error is not None:
            raise error
        return value

    def share_variables(self) -> None:
        for variable, value in self._variables.items():
            if variable is not CURRENT:
                variable.set(value)

    def enter(self, make: Callable[[], Any], host: Host) -> None:
        if (awaited := self.on_thread(self._context, self._enter_sync, make)) is not None:
            self._enter_async(awaited, host)

    def _enter_sync(self, make: Callable[[], Any]) -> Any:
        """Returns what `make` made, if only the event loop can enter it."""
        made = make()
        if inspect.iscoroutine(made) or hasattr(type(made), "__aenter__"):
            return made
        self.value = made
        if hasattr(type(made), "__enter__"):
            self.value = made.__enter__()
            self._exits.append(
                functools.partial(self.on_thread, self._context, made.__exit__, None, None, None)
            )
        return None

    def _enter_async(self, made: Any, host: Host) -> None:
        """One asyncio task enters and leaves it, as a task group or a cancel scope in it demands."""
        import asyncio
        from concurrent.futures import FIRST_COMPLETED, Future, wait

        entered, released = Future[None](), Future[None]()

        async def hold() -> None:
            manager = made if hasattr(type(made), "__aenter__") else await made
            is_manager = hasattr(type(manager), "__aenter__")
            async with manager if is_manager else contextlib.nullcontext(manager) as self.value:
                self._variables = copy_context()
                entered.set_result(None)
                await asyncio.wrap_future(released)

        def leave() -> None:
            if not entered.done():
                held.cancel()
                return
            released.set_result(None)
            held.result()

        held = self._context.run(asyncio.run_coroutine_threadsafe, hold(), host.loop())
        self._exits.append(leave)
        wait([entered, held], return_when=FIRST_COMPLETED)
        if not entered.done():
            held.result()

    def tear_down(self) -> None:
        """Leaves it as after a success, whatever became of the task, so that code after a `yield` runs."""
        try:
            while self._exits:
                self._exits.pop()()
        finally:
            self._forget(self)
            self._has_thread = False
            self._calls.put(None)
