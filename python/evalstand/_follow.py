"""Carries the result that code works for into the threads, pools and processes that it uses."""

from __future__ import annotations

import functools
import os
import sys
import threading
from importlib import import_module

from evalstand import _native, _raised
from evalstand._on_import import when_imported
from evalstand._scope import CURRENT, HOOKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from evalstand._remote.child import Ticket

_POOL_METHODS = ("apply_async", "_map_async", "imap", "imap_unordered")
_ENV_ARGUMENT = 6
"""Its place in `Popen._execute_child`, which is the same on every system."""

_forking = threading.local()


def into_threads() -> None:
    HOOKS.replace(threading.Thread, "start", _start_thread)
    _hook("concurrent.futures.thread", "ThreadPoolExecutor", _submit, "submit")
    _hook("multiprocessing.pool", "Pool", _apply, *_POOL_METHODS)


def into_processes() -> None:
    """Python's own children keep their clients, and ask this process about each call."""
    _hook("concurrent.futures.process", "ProcessPoolExecutor", _submit, "submit")
    _hook("multiprocessing.process", "BaseProcess", _start_process, "start")


def into_programs() -> None:
    """Any other program is led through the gateway."""
    _hook("subprocess", "Popen", _execute, "_execute_child")


def into_spans() -> None:
    """Nothing more is loaded for an application that has no tracer provider."""
    when_imported("opentelemetry.sdk.trace", lambda library: import_module("evalstand._otel").hook(library))


def _hook(module: str, kind: str, wrap: Callable[[Any], Any], *methods: str) -> None:
    def hook(library: Any) -> None:
        for method in methods if hasattr(library, kind) else ():
            HOOKS.replace(getattr(library, kind), method, wrap)

    when_imported(module, hook)


class _InScope:
    """A function that runs for the result which handed it over, in whichever thread or process."""

    def __init__(self, function: Callable[..., Any], scope: Any) -> None:
        self._function, self._scope = function, scope

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        token = CURRENT.set(self._scope)
        try:
            return self._function(*arguments, **keywords)
        except Exception as error:
            _raised.note(error)
            raise
        finally:
            CURRENT.reset(token)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self._function, _ticket_to(self._scope))


def _arrive(function: Callable[..., Any], ticket: Ticket | None) -> Callable[..., Any]:
    from evalstand._remote.child import scope_of

    return function if ticket is None else _InScope(function, scope_of(ticket))


class _Adoption:
    """Unpickling this makes a spawned process work for a result."""

    def __init__(self, scope: Any) -> None:
        self._scope = scope

    def __reduce__(self) -> tuple[Any, ...]:
        return _adopt, (_ticket_to(self._scope),)


def _adopt(ticket: Ticket | None) -> None:
    if ticket is not None:
        from evalstand._remote.child import adopt

        adopt(ticket)


def _ticket_to(scope: Any) -> Ticket | None:
    if not HOOKS.follows_processes:
        return None
    from evalstand._remote.parent import ticket_to

    return ticket_to(scope)


def _start_thread(start: Callable[[threading.Thread], None]) -> Callable[[threading.Thread], None]:
    def hooked(thread: threading.Thread) -> None:
        if (scope := CURRENT.get()) is not None:
            thread.run = _InScope(thread.run, scope)  # type: ignore[method-assign]
        start(thread)

    return hooked


def _submit(submit: Callable[..., Any]) -> Callable[..., Any]:
    def hooked(executor: Any, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        return submit(executor, _InScope(function, CURRENT.get()), *arguments, **keywords)

    return hooked


def _apply(apply: Callable[..., Any]) -> Callable[..., Any]:
    def hooked(pool: Any, func: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        return apply(pool, _InScope(func, CURRENT.get()), *arguments, **keywords)

    return hooked


def _start_process(start: Callable[[Any], None]) -> Callable[[Any], None]:
    def hooked(process: Any) -> None:
        # First, since unpickling the rest imports the user's code.
        process.__dict__ = {"_evalstand": _Adoption(CURRENT.get()), **vars(process)}
        try:
            start(process)
        finally:
            del process._evalstand

    return hooked


def _execute(execute: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(execute)
    def hooked(popen: Any, *arguments: Any) -> Any:
        given = list(arguments)
        env = os.environ if given[_ENV_ARGUMENT] is None else given[_ENV_ARGUMENT]
        env = {os.fsdecode(name): os.fsdecode(value) for name, value in env.items()}
        if added := _native.gateway_variables(CURRENT.get(), list(env.items())):
            given[_ENV_ARGUMENT] = env | dict(added)
        return execute(popen, *given)

    return hooked


def _before_fork() -> None:
    _forking.ticket = None
    if HOOKS.follows_processes:
        # A child would wait for ever for a module that another thread is half way through.
        for name in ("_failure", "_trace", "llm"):
            import_module(f"evalstand.{name}")
        _forking.ticket = _ticket_to(CURRENT.get())


def _after_fork() -> None:
    """A forked process has only a copy of the result, which nobody will read."""
    CURRENT.set(None)
    HOOKS.start_afresh()
    if child := sys.modules.get("evalstand._remote.child"):
        child.start_afresh()
    _adopt(_forking.ticket)


if sys.platform != "win32":
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
