"""Which result the running code works for, so that its prints, spans and model calls reach that result.

A context variable follows `await` and `gather` by itself. Prints, threads and SDKs need hooks, which
are in place only while evals run.
"""

from __future__ import annotations

import os
import sys
import threading
from contextvars import ContextVar
from importlib import import_module

from evalstand._native import ReachHook, scrub

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TextIO

    from evalstand._native import Scope, Settings

CURRENT: ContextVar[Scope | None] = ContextVar("evalstand_scope", default=None)

if sys.platform != "win32":
    # A forked process has only a copy of the result, which nobody will read.
    os.register_at_fork(after_in_child=lambda: CURRENT.set(None))

_SDK_KEYS = ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY")
_STAND_IN = "cache-only"


def imported(name: str) -> Any:
    """The module, if something has imported it. This waits for another thread that is half way through."""
    return sys.modules.get(name) and import_module(name)


class _Stream:
    """Stands in for `sys.stdout` or `sys.stderr`."""

    def __init__(self, original: TextIO) -> None:
        self._original = original

    def write(self, text: str) -> int:
        scope = CURRENT.get()
        if scope is None or not scope.print(text):
            self._original.write(scrub(text) or text)
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        for line in lines:
            self.write(line)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


class _Hooks:
    """Counts its users, because evals may run inside one another, or side by side."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._users = 0
        self._is_auditing = False
        self._replaced: dict[tuple[Any, str], tuple[Any, Any]] = {}
        self._finders: list[Any] = []
        self._stand_ins: set[str] = set()

    def install(self, settings: Settings) -> None:
        with self._lock:
            self._users += 1
            if not self._is_auditing:
                # It cannot be removed, and does nothing outside a result.
                self._is_auditing = True
                sys.addaudithook(ReachHook(CURRENT))
            self.replace(threading.Thread, "start", _start_in_scope)
            self.hook_executors()
            for name in () if settings.pdb else ("stdout", "stderr"):
                self.replace(sys, name, _Stream)
            if settings.trace_sdks and settings.is_cache_only:
                # An SDK wants a key even if nothing is ever sent.
                azure = ("AZURE_OPENAI_API_KEY",) if os.environ.get("AZURE_OPENAI_ENDPOINT") else ()
                self._stand_ins.update(name for name in _SDK_KEYS + azure if not os.environ.get(name))
                os.environ.update(dict.fromkeys(self._stand_ins, _STAND_IN))
        if settings.trace_sdks:
            from evalstand import _sdks

            _sdks.install()

    def remove(self) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                for (owner, name), (original, hook) in self._replaced.items():
                    if getattr(owner, name) is hook:
                        setattr(owner, name, original)
                self._replaced.clear()
                sys.meta_path[:] = [it for it in sys.meta_path if it not in self._finders]
                self._finders.clear()
                while self._stand_ins:
                    if os.environ.get(name := self._stand_ins.pop()) == _STAND_IN:
                        del os.environ[name]

    def add_finder(self, finder: Any) -> None:
        """Puts an import hook first, until the last user has gone."""
        with self._lock:
            if finder not in sys.meta_path:
                self._finders.append(finder)
                sys.meta_path.insert(0, finder)

    def replace(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        """Wraps an attribute once, until the last user has gone."""
        with self._lock:
            original = getattr(owner, name)
            if self._users and (owner, name) not in self._replaced and original is not None:
                self._replaced[owner, name] = original, wrap(original)
                setattr(owner, name, self._replaced[owner, name][1])

    def hook_executors(self) -> None:
        """Importing the module would slow every start, and a pool cannot exist without it."""
        executor = getattr(sys.modules.get("concurrent.futures.thread"), "ThreadPoolExecutor", None)
        if executor is not None:
            self.replace(executor, "submit", _submit_in_scope)


HOOKS = _Hooks()


def _in_scope(scope: Scope | None, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **keywords: Any) -> Any:
        token = CURRENT.set(scope)
        try:
            return function(*arguments, **keywords)
        finally:
            CURRENT.reset(token)

    return call


def _start_in_scope(start: Callable[[threading.Thread], None]) -> Callable[[threading.Thread], None]:
    def hooked(thread: threading.Thread) -> None:
        HOOKS.hook_executors()
        if (scope := CURRENT.get()) is not None:
            thread.run = _in_scope(scope, thread.run)  # type: ignore[method-assign]
        start(thread)

    return hooked


def _submit_in_scope(submit: Callable[..., Any]) -> Callable[..., Any]:
    def hooked(executor: Any, function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
        return submit(executor, _in_scope(CURRENT.get(), function), *arguments, **keywords)

    return hooked
