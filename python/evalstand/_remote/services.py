"""Does in the driver what the stand-ins of one call ask for."""

from __future__ import annotations

import asyncio
import os
import pickle
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from evalstand import _native
from evalstand._loop import own_loop
from evalstand._scope import CURRENT


class Services:
    """Holds the real scopes, streams and SDK calls, by the numbers that their stand-ins go by."""

    def __init__(self, job: _native.Job | None, answer: Callable[[bytes], None]) -> None:
        self._job = job
        self._answer = answer
        self._objects: dict[int | None, Any] = {}
        self._pending: dict[int, Future[None]] = {}

    def serve(self, name: str, number: int | None, arguments: bytes) -> None:
        """Calls the method `name`. A request with a `number` is answered, and any other only told."""
        try:
            outcome = getattr(self, "_" + name)(*pickle.loads(arguments))
        except Exception as error:
            return self._reply(number, None, error)
        if isinstance(outcome, _native.Pending) and number is not None:
            settling = self._settle(number, outcome)
            self._pending[number] = asyncio.run_coroutine_threadsafe(settling, own_loop(os.getpid()))
        else:
            self._reply(number, outcome, None)

    def close(self) -> None:
        for pending in self._pending.values():
            pending.cancel()
        self._objects.clear()

    async def _settle(self, number: int, pending: _native.Pending[Any]) -> None:
        try:
            self._reply(number, await pending, None)
        except Exception as error:
            self._reply(number, None, error)

    def _reply(self, number: int | None, value: Any, error: Exception | None) -> None:
        if number is not None:
            self._answer(pickle.dumps((number, value, error)))

    def _cancel(self, number: int) -> None:
        self._pending[number].cancel()

    def _enter(self, scope: int) -> None:
        self._objects[scope] = self._job

    def _drop(self, number: int) -> None:
        self._objects.pop(number, None)

    def _method(self, number: int, name: str, *arguments: Any) -> Any:
        return getattr(self._objects[number], name)(*arguments)

    def _open(self, scope: int, inner: int, *span: Any) -> None:
        self._objects[inner] = self._objects[scope].open(*span)

    def _request(self, scope: int | None, request: tuple[Any, ...], name: str, *arguments: Any) -> Any:
        return getattr(_native.ModelRequest(self._objects.get(scope), *request), name)(*arguments)

    def _stream(self, scope: int | None, request: tuple[Any, ...], stream: int) -> None:
        self._objects[stream] = self._request(scope, request, "stream")

    def _watches(self, scope: int | None, *request: Any) -> bool:
        return _native.watches(self._objects.get(scope), *request)

    def _intercept(self, scope: int | None, call: int, *request: Any) -> Any:
        verdict = _native.intercept(self._objects.get(scope), *request)
        if not isinstance(verdict, _native.SdkCall):
            return verdict
        self._objects[call] = verdict
        return call

    def _gateway_variables(self, scope: int | None, env: list[tuple[str, str]]) -> list[tuple[str, str]]:
        return _native.gateway_variables(self._objects.get(scope), env)

    def _judged(self, scope: int | None, name: str, *arguments: Any) -> Any:
        token = CURRENT.set(self._objects.get(scope))
        try:
            return getattr(_native, name)(*arguments)
        finally:
            CURRENT.reset(token)
