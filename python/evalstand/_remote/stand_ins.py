"""What the user's code gets in another process in place of the extension's scopes and model calls."""

from __future__ import annotations

import functools
import itertools
import os
import pickle
import time
import types
from collections.abc import Callable, Generator
from concurrent.futures import Future
from typing import Any

from evalstand import _native
from evalstand._models import Case
from evalstand._native import as_json
from evalstand._scope import CURRENT, HOOKS

_NUMBERS = itertools.count()
_SPAN_FIELDS = ("model", "input_tokens", "output_tokens", "cost_usd")


class Driver:
    """The way to `services.Services`, whose methods are called by name."""

    def __init__(self, send: Callable[[Any], None]) -> None:
        self._send = send
        self._waiting: dict[int, Future[Any]] = {}
        self._process = os.getpid()

    def tell(self, name: str, *arguments: Any, number: int | None = None) -> bool:
        """False in a process that the user's code has forked, which shares the pipe but gets no answers."""
        if os.getpid() != self._process:
            return False
        self._send(("asks", pickle.dumps((name, number, pickle.dumps(arguments)))))
        return True

    def ask(self, name: str, *arguments: Any) -> Future[Any]:
        number = next(_NUMBERS)
        self._waiting[number] = answer = Future[Any]()
        answer.add_done_callback(lambda _: answer.cancelled() and self.tell("cancel", number))
        if not self.tell(name, *arguments, number=number):
            raise RuntimeError("under --dask a forked process cannot call a model; use threads or asyncio")
        return answer

    def take_answer(self, message: bytes) -> None:
        number, value, error = pickle.loads(message)
        answer = self._waiting.pop(number)
        if answer.set_running_or_notify_cancel():
            answer.set_result(value) if error is None else answer.set_exception(error)

    def install(self, *, is_cache_only: bool) -> None:
        """Replaces every way in which the extension could reach a model from this process."""

        def watches(scope: Scope | None, method: str, *request: str) -> Any:
            may_matter = is_cache_only or method.upper() == "POST"
            return may_matter and self.ask("watches", _number(scope), method, *request).result()

        def intercept(scope: Scope | None, url: str, headers: Any, body: bytes) -> Any:
            verdict = self.ask("intercept", _number(scope), next(_NUMBERS), url, list(headers), body).result()
            return _SdkCall(self, verdict) if isinstance(verdict, int) else verdict

        def check(case: Case, response: Any, *rest: Any) -> _Pending:
            return _Pending(
                self, "judged", _number(CURRENT.get()), "check", _plain(case), as_json(response), *rest
            )

        def judge(judge: _native.Builtin, case: Case, output: Any) -> _Pending:
            return _Pending(
                self, "judged", _number(CURRENT.get()), "judge", judge, _plain(case), as_json(output)
            )

        def gateway_variables(scope: Scope | None, env: list[tuple[str, str]]) -> Any:
            return self.ask("gateway_variables", _number(scope), env).result()

        request = functools.partial(_ModelRequest, self)
        stand_ins = {"watches": watches, "intercept": intercept, "check": check, "judge": judge}
        for name, stand_in in {
            **stand_ins,
            "gateway_variables": gateway_variables,
            "ModelRequest": request,
        }.items():
            HOOKS.replace(_native, name, lambda _, it=stand_in: it)  # type: ignore[misc]


def _number(scope: Any) -> int | None:
    return None if scope is None else int(scope.number)


def _plain(case: Case) -> Case:
    return Case(case.id, as_json(case.input), as_json(case.expected), as_json(case.metadata))


class Scope:
    """One that the driver was never told of takes prints and spans, and drops them."""

    def __init__(self, driver: Driver) -> None:
        self._number = next(_NUMBERS)
        self._driver = driver
        self._opened = time.perf_counter()

    @property
    def number(self) -> int:
        return self._number

    def print(self, text: str) -> bool:
        return self._driver.tell("method", self.number, "print", str(text))

    def trace(self) -> Any:
        return self._driver.ask("method", self.number, "trace").result()

    def open(self, name: str, input: Any, kind: str) -> Scope:
        inner = self._inner()
        self._driver.tell("open", self.number, inner.number, str(name), as_json(input), kind)
        return inner

    def report(self, *span: Any) -> None:
        self._driver.tell("method", self.number, "report", *span[:-1], as_json(span[-1]))

    def _inner(self) -> Scope:
        return Scope(self._driver)

    def close(self, span: Any, new_input: Any, error: str | None) -> None:
        seconds = time.perf_counter() - self._opened
        fields = {
            name: as_json(getattr(span, name)) for name in (*_SPAN_FIELDS, "output", "kind", "attributes")
        }
        closing = ("method", self.number, "close", types.SimpleNamespace(**fields), as_json(new_input), error)
        # Only these can be refused, which the user's code must then hear of.
        if any(fields[name] is not None for name in _SPAN_FIELDS):
            self._driver.ask(*closing).result()
        else:
            self._driver.tell(*closing)
        self._driver.tell("method", self.number, "lasted", seconds)


class _Pending:
    def __init__(self, driver: Driver, *request: Any) -> None:
        self._ask = functools.partial(driver.ask, *request)

    def wait(self) -> Any:
        return self._ask().result()

    def __await__(self) -> Generator[Any, None, Any]:
        import asyncio

        return asyncio.wrap_future(self._ask()).__await__()


class _ModelRequest:
    def __init__(self, driver: Driver, scope: Scope | None, *request: Any) -> None:
        self._driver = driver
        self._request = _number(scope), tuple(map(as_json, request))

    def call(self) -> _Pending:
        return _Pending(self._driver, "request", *self._request, "call")

    def embed(self, texts: list[str]) -> _Pending:
        return _Pending(self._driver, "request", *self._request, "embed", as_json(texts))

    def stream(self) -> _ModelStream:
        number = next(_NUMBERS)
        self._driver.ask("stream", *self._request, number).result()
        return _ModelStream(self._driver, number)


class _Held:
    """An object of the driver's, whose call ends when it is dropped."""

    def __init__(self, driver: Driver, number: int) -> None:
        self._driver = driver
        self._number = number
        self._process = os.getpid()

    def __del__(self) -> None:
        if self._process == os.getpid():
            self._driver.tell("drop", self._number)


class _ModelStream(_Held):
    def next(self) -> _Pending:
        return _Pending(self._driver, "method", self._number, "next")


class _SdkCall(_Held):
    def wait(self) -> Any:
        return self._driver.ask("method", self._number, "wait").result()

    def __getattr__(self, name: str) -> Callable[..., object]:
        """`head`, `chunk` and the endings, which return nothing."""
        return functools.partial(self._driver.tell, "method", self._number, name)
