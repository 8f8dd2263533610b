"""The process in which a worker has the user's code run, one call at a time."""

from __future__ import annotations

import contextvars
import functools
import os
import pickle
import sys
import threading
import time
import types
from collections.abc import Callable
from queue import SimpleQueue
from typing import IO, Any, cast

import cloudpickle

from evalstand import _failure, _plan, _scorer
from evalstand._dask.project import Place
from evalstand._importer import Importer
from evalstand._loop import LoopWorkers
from evalstand._remote.stand_ins import Driver, Scope
from evalstand._scope import CURRENT, HOOKS
from evalstand._worker import give_up_standard_streams

_EXIT_SECONDS = 2
_DEEDS = {
    **dict.fromkeys(("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn"), "started a program"),
    **dict.fromkeys(("socket.getaddrinfo", "http.client.send"), "called a server"),
    "os.fork": "forked",
}
"""By their audit events, the ways in which a task may call a model unseen."""


def main() -> None:
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    give_up_standard_streams(keep_input=False)
    outgoing.write(b"evalstand\n")
    root, settings = pickle.load(incoming)
    calls: SimpleQueue[bytes | None] = SimpleQueue()
    send = functools.partial(_write, outgoing)
    driver = Driver(send)
    threading.Thread(target=_read, args=(incoming, calls, driver), daemon=True).start()
    HOOKS.install(types.SimpleNamespace(**settings))  # type: ignore[arg-type]
    driver.install(is_cache_only=settings["is_cache_only"])

    def note(event: str, _: Any) -> None:
        if event in _DEEDS and isinstance(scope := cast("Any", CURRENT.get()), Scope):
            driver.tell("method", scope.number, "note_reaching_out", _DEEDS[event])

    sys.addaudithook(note)
    caller = _Caller(root, driver, send)
    while (call := calls.get()) is not None:
        send(caller.answer(*pickle.loads(call)))


def _read(incoming: IO[bytes], calls: SimpleQueue[bytes | None], driver: Driver) -> None:
    try:
        while True:
            kind, message = pickle.load(incoming)
            calls.put(message) if kind == "call" else driver.take_answer(message)
    finally:
        # The worker has let go of this process, or has died.
        calls.put(None)
        time.sleep(_EXIT_SECONDS)
        os._exit(0)


def _write(outgoing: IO[bytes], message: Any) -> None:
    """At once, since the user's code may go on to crash or to keep Python's lock."""
    try:
        outgoing.write(pickle.dumps(message))
        outgoing.flush()
    except OSError:
        os._exit(0)


class _Caller:
    def __init__(self, root: str, driver: Driver, send: Callable[[Any], None]) -> None:
        self._root, self._driver, self._send = root, driver, send
        self._importer = Importer(root)
        self._loop = LoopWorkers(None, None)  # type: ignore[arg-type]
        self._functions: dict[Place, Callable[..., Any]] = {}

    def answer(self, place: Place, arguments: bytes) -> tuple[Any, ...]:
        """The last message of a call."""
        step = f"cannot load {place[0]} on a worker: "
        try:
            # The driver has shown what importing prints.
            CURRENT.set(Scope(self._driver))  # type: ignore[arg-type]
            function = self._function(place)
            given = pickle.loads(arguments)
            step = ""
            value, seconds = contextvars.copy_context().run(self._call, function, given)
        except BaseException as error:
            message, frames = _failure.describe(error)
            return "raised", step + message, frames
        try:
            return "returned", cloudpickle.dumps(value), seconds
        except Exception as error:
            cause = _failure.headline(error)
            return (
                "raised",
                f"what the {place[2]} returned cannot be pickled to leave its worker: {cause}",
                [],
            )

    def _function(self, place: Place) -> Callable[..., Any]:
        file, name, kind, index, title = place
        file = os.path.normpath(os.path.join(self._root, file))
        self._importer.enter(os.path.dirname(file))
        if place not in self._functions:
            declared = next((it for it in self._importer.evals_in(file) if it.name == name), None)
            if declared is None:
                raise LookupError(f"there it declares no eval named `{name}`")
            if kind == "case's scorer":
                # The function comes with the case, and may need the file to be imported.
                return self._functions.setdefault(place, _scorer.of_case(index))
            planned = _plan.tasks_of(declared) if kind == "task" else map(_scorer.plan, declared.scorers)
            functions: dict[Any, Any] = {(at, it[0]): it[1] for at, it in enumerate(planned)}
            if (index, title) not in functions:
                raise LookupError(
                    f"there `{name}` has other variants or scorers; check the worker's environment"
                )
            self._functions[place] = functions[index, title]
        return self._functions[place]

    def _call(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
        scope = Scope(self._driver)
        self._driver.tell("enter", scope.number)
        CURRENT.set(scope)  # type: ignore[arg-type]
        self._send(("began",))
        began = time.perf_counter()
        value = function(*arguments)
        if hasattr(type(value), "__await__"):
            value = self._loop.wait_for(value, contextvars.copy_context(), None)
        return value, time.perf_counter() - began
