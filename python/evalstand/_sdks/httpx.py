"""The hooks of httpx and httpx2, which are alike."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Iterator
from typing import Any

from evalstand import _native
from evalstand._native import SdkCall
from evalstand._scope import CURRENT, HOOKS
from evalstand._sdks.call import SENDING, Answer, await_turn, fail, wait


def hook(httpx: Any, /) -> None:
    HOOKS.replace(httpx.Client, "send", functools.partial(_sync_hook, httpx))
    HOOKS.replace(httpx.AsyncClient, "send", functools.partial(_async_hook, httpx))


def _sync_hook(httpx: Any, send: Any) -> Any:
    unconnected, tee = _unconnected(httpx), type("Tee", (_SyncTee, httpx.SyncByteStream), {})

    @functools.wraps(send)
    def hooked(client: Any, request: Any, **options: Any) -> Any:
        scope, url, call = CURRENT.get(), str(request.url), None
        if _native.watches(scope, request.method, url, request.headers.get("user-agent", "")):
            call = _native.intercept(scope, url, request.headers.raw, request.read())
        if call is None:
            return send(client, request, **options)
        if isinstance(call, tuple):
            return _respond(httpx, request, call)
        try:
            if refusal := wait(call):
                return _respond(httpx, request, refusal)
            response = send(client, request, **options)
            if response.is_error:
                # An SDK may retry without reading it, but the body tells a billing error from a rate limit.
                response.read()
        except BaseException as error:
            fail(call, error, unconnected)
            raise
        return _observe(httpx, call, response, tee)

    return hooked


def _async_hook(httpx: Any, send: Any) -> Any:
    unconnected, tee = _unconnected(httpx), type("Tee", (_AsyncTee, httpx.AsyncByteStream), {})

    @functools.wraps(send)
    async def hooked(client: Any, request: Any, **options: Any) -> Any:
        scope, url, call = CURRENT.get(), str(request.url), None
        if _native.watches(scope, request.method, url, request.headers.get("user-agent", "")):
            call = _native.intercept(scope, url, request.headers.raw, await request.aread())
        if call is None:
            return await send(client, request, **options)
        if isinstance(call, tuple):
            return _respond(httpx, request, call)
        outer = SENDING.get()
        SENDING.set(url)
        try:
            if refusal := await await_turn(call):
                return _respond(httpx, request, refusal)
            response = await send(client, request, **options)
            if response.is_error:
                await response.aread()
        except BaseException as error:
            fail(call, error, unconnected)
            raise
        finally:
            SENDING.set(outer)
        return _observe(httpx, call, response, tee)

    return hooked


def _unconnected(httpx: Any) -> tuple[type[Exception], ...]:
    return httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout


def _respond(httpx: Any, request: Any, answer: Answer) -> Any:
    import datetime

    status, headers, body = answer
    response = httpx.Response(status, headers=headers, content=body, request=request)
    response.elapsed = datetime.timedelta()
    return response


def _observe(httpx: Any, call: SdkCall, response: Any, tee: type[_Tee]) -> Any:
    call.head(response.status_code, response.headers.raw)
    if response.is_closed:
        call.chunk(response.content)
        call.finish()
        return response
    # The inner response undoes any compression, so the outer one must not try to.
    inner = httpx.Response(200, headers=response.headers.raw, stream=response.stream)
    if response.headers.pop("content-encoding", None):
        response.headers.pop("content-length", None)
    response.stream = tee(call, inner)
    return response


class _Tee:
    """A streamed body, of which the call sees each piece before the SDK does."""

    def __init__(self, call: SdkCall, inner: Any) -> None:
        self._call = call
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner.stream, name)


class _SyncTee(_Tee):
    def __iter__(self) -> Iterator[bytes]:
        try:
            for chunk in self._inner.iter_bytes():
                self._call.chunk(chunk)
                yield chunk
        except BaseException as error:
            fail(self._call, error)
            raise
        self._call.finish()

    def close(self) -> None:
        self._call.abandon()
        self._inner.close()


class _AsyncTee(_Tee):
    """No generator, since the loop would finalise it and the inner one in a race."""

    def __init__(self, call: SdkCall, inner: Any) -> None:
        super().__init__(call, inner)
        self._chunks: AsyncIterator[bytes] = inner.aiter_bytes()

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self

    async def __anext__(self) -> bytes:
        try:
            chunk = await anext(self._chunks)
        except StopAsyncIteration:
            self._call.finish()
            raise
        except BaseException as error:
            fail(self._call, error)
            raise
        self._call.chunk(chunk)
        return chunk

    async def aclose(self) -> None:
        self._call.abandon()
        await self._inner.aclose()
