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

from evalstand._native import ReachHook, scrub, stand_in_keys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any, TextIO

    from evalstand._native import Scope, Settings

CURRENT: ContextVar[Scope | None] = ContextVar("evalstand_scope", default=None)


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
        self._stand_ins: dict[str, str] = {}
        self.traces_sdks = self.follows_processes = False

    def install(self, settings: Settings) -> None:
        from evalstand import _raised

        with self._lock:
            self._users += 1
            _raised.watch()
            if not self._is_auditing:
                # It cannot be removed, and does nothing outside a result.
                self._is_auditing = True
                sys.addaudithook(ReachHook(CURRENT))
            for name in () if settings.pdb else ("stdout", "stderr"):
                self.replace(sys, name, _Stream)
            if settings.trace_sdks and settings.is_cache_only:
                # An SDK wants a key even if nothing is ever sent.
                self._stand_ins.update(missing := stand_in_keys())
                os.environ.update(missing)
        # Under Dask the processes are Dask's own.
        self._follow(settings.trace_sdks, into_processes=not settings.uses_dask)

    def install_in_child(self, traces_sdks: bool) -> None:
        """For the life of a process that a run has forked or spawned."""
        self._users += 1
        if not self.follows_processes:
            self._follow(traces_sdks, into_processes=True)

    def _follow(self, traces_sdks: bool, *, into_processes: bool) -> None:
        from evalstand import _follow, _sdks

        self.traces_sdks, self.follows_processes = traces_sdks, into_processes
        _follow.into_threads()
        _follow.into_spans()
        if into_processes:
            _follow.into_processes()
        if traces_sdks:
            _sdks.install()
        if traces_sdks and into_processes:
            _follow.into_programs()

    def start_afresh(self) -> None:
        """After a fork, during which another thread may have held the lock."""
        self._lock = threading.RLock()

    def remove(self) -> None:
        from evalstand import _raised

        with self._lock:
            self._users -= 1
            if self._users == 0:
                _raised.stop_watching()
                for (owner, name), (original, hook) in self._replaced.items():
                    if getattr(owner, name) is hook:
                        setattr(owner, name, original)
                self._replaced.clear()
                sys.meta_path[:] = [it for it in sys.meta_path if it not in self._finders]
                self._finders.clear()
                self.follows_processes = False
                while self._stand_ins:
                    name, value = self._stand_ins.popitem()
                    if os.environ.get(name) == value:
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


HOOKS = _Hooks()
