"""The hooks of lm15, DSPy's own transport, which writes to sockets itself."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Iterator
from http import HTTPStatus
from typing import Any

from evalstand import _native
from evalstand._native import SdkCall
from evalstand._scope import CURRENT, HOOKS
from evalstand._sdks.call import Answer, await_turn, fail, wait


def hook(lm15: Any, /) -> None:
    HOOKS.replace(lm15.StdlibTransport, "stream", functools.partial(_sync_hook, lm15))
    HOOKS.replace(lm15.StdlibAsyncTransport, "_do_stream", functools.partial(_async_hook, lm15))


def _sync_hook(lm15: Any, send: Any) -> Any:
    def hooked(transport: Any, request: Any) -> Any:
        if (call := _intercept(request)) is None:
            return send(transport, request)
        if isinstance(call, tuple):
            return _respond(lm15.TransportResponse, call, iter([call[2]]))
        try:
            if refusal := wait(call):
                return _respond(lm15.TransportResponse, refusal, iter([refusal[2]]))
            response = send(transport, request)
        except BaseException as error:
            fail(call, error, (lm15.ConnectError,))
            raise
        return _observe(call, response, _tee)

    return hooked


def _async_hook(lm15: Any, send: Any) -> Any:
    async def hooked(transport: Any, request: Any) -> Any:
        if (call := _intercept(request)) is None:
            return await send(transport, request)
        if isinstance(call, tuple):
            return _respond(lm15.AsyncTransportResponse, call, _once(call[2]))
        try:
            if refusal := await await_turn(call):
                return _respond(lm15.AsyncTransportResponse, refusal, _once(refusal[2]))
            response = await send(transport, request)
        except BaseException as error:
            fail(call, error, (lm15.ConnectError,))
            raise
        return _observe(call, response, _async_tee)

    return hooked


def _intercept(request: Any) -> SdkCall | Answer | None:
    scope = CURRENT.get()
    if not _native.watches(scope, request.method, request.url, ""):
        return None
    return _native.intercept(scope, request.url, _raw(request.headers), bytes(request.body))


def _raw(headers: list[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode(errors="replace")) for name, value in headers]


def _respond(kind: Any, answer: Answer, chunks: Any) -> Any:
    status, headers, _ = answer
    head = {"status": status, "reason": HTTPStatus(status).phrase, "headers": headers}
    response = kind(**head, http_version="HTTP/1.1", chunks=chunks, release=None)
    response._released = True
    return response


def _observe(call: SdkCall, response: Any, tee: Any) -> Any:
    def release(is_consumed: bool, release: Any = response._release) -> Any:
        call.abandon()
        return release(is_consumed)

    call.head(response.status, _raw(response.headers))
    response._chunks, response._release = tee(call, response._chunks), release
    return response


async def _once(body: bytes) -> AsyncIterator[bytes]:
    yield body


def _tee(call: SdkCall, chunks: Iterator[bytes]) -> Iterator[bytes]:
    try:
        for chunk in chunks:
            call.chunk(chunk)
            yield chunk
    except BaseException as error:
        fail(call, error)
        raise
    call.finish()


async def _async_tee(call: SdkCall, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    try:
        async for chunk in chunks:
            call.chunk(chunk)
            yield chunk
    except BaseException as error:
        fail(call, error)
        raise
    call.finish()
