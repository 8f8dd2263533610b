"""The hook of aiohttp, which google-genai's async client prefers."""

from __future__ import annotations

import asyncio
import functools
from http import HTTPStatus
from typing import Any

from multidict import CIMultiDict, CIMultiDictProxy

from evalstand import _native
from evalstand._native import SdkCall
from evalstand._scope import CURRENT, HOOKS
from evalstand._sdks.call import SENDING, Answer, await_turn, fail

_UNLIMITED = 1 << 40


def hook(aiohttp: Any, /) -> None:
    HOOKS.replace(aiohttp.ClientSession, "_request", functools.partial(_hook, aiohttp))


def _hook(aiohttp: Any, send: Any) -> Any:
    body_type = type("Body", (_Body, aiohttp.StreamReader), {})
    answered = type("Answered", (_Answered, aiohttp.ClientResponse), {})

    @functools.wraps(send)
    async def hooked(session: Any, method: str, str_or_url: Any, **options: Any) -> Any:
        scope, call = CURRENT.get(), None
        try:
            url = session._build_url(str_or_url).update_query(options.get("params") or {})
        except ValueError:
            return await send(session, method, str_or_url, **options)
        headers = session._prepare_headers(options.get("headers"))
        if SENDING.get() is None and _native.watches(scope, method, str(url), headers.get("user-agent", "")):
            raw = [(name.encode(), str(value).encode(errors="replace")) for name, value in headers.items()]
            call = _native.intercept(scope, str(url), raw, _body_of(session, options))
        if call is None:
            return await send(session, method, str_or_url, **options)

        def respond(answer: Answer) -> Any:
            request = aiohttp.RequestInfo(url, method, CIMultiDictProxy(headers), url)
            return answered(request, answer, body_type())

        if isinstance(call, tuple):
            return respond(call)
        try:
            if refusal := await await_turn(call):
                return respond(refusal)
            response = await send(session, method, str_or_url, **options)
        except BaseException as error:
            if isinstance(error, aiohttp.ClientResponseError) and error.status >= 400:
                call.head(error.status, [])
            fail(call, error, (aiohttp.ClientConnectorError,))
            raise
        call.head(response.status, response.raw_headers)
        response.content = body_type().follow(response.content, call)
        return response

    return hooked


def _body_of(session: Any, options: dict[str, Any]) -> bytes:
    """Empty for a form or a stream, which no model call is."""
    body = options.get("data") if options.get("json") is None else session.json_serialize(options["json"])
    return body.encode() if isinstance(body, str) else body if isinstance(body, bytes) else b""


class _NoConnection:
    connected = True
    _reading_paused = False

    def resume_reading(self, *arguments: Any, **keywords: Any) -> None:
        """Nothing was paused."""


class _Body:
    """A `StreamReader` that we feed. The real one has too many ways of being read to watch them all."""

    _copying: asyncio.Task[None] | None = None

    def __init__(self: Any) -> None:
        super().__init__(_NoConnection(), _UNLIMITED, loop=asyncio.get_running_loop())  # type: ignore[call-arg]

    def follow(self, real: Any, call: SdkCall) -> _Body:
        self._call = call
        self._copying = asyncio.create_task(self._copy(real))
        return self

    async def _copy(self: Any, real: Any) -> None:
        try:
            async for chunk in real.iter_any():
                self._call.chunk(chunk)
                self.feed_data(chunk)
        except Exception as error:
            fail(self._call, error)
            self.set_exception(error)
        else:
            self._call.finish()
            self.feed_eof()

    def set_exception(self, *arguments: Any) -> None:
        """This is also how a response that is released or closed tells its body."""
        if self._copying is not None:
            self._call.abandon()
            self._copying.cancel()
        super().set_exception(*arguments)  # type: ignore[misc]


class _Answered:
    """A `ClientResponse` with no connection. The real constructor differs from release to release."""

    def __init__(self, request: Any, answer: Answer, content: Any) -> None:
        self.status, headers, self._body = answer
        self.method, self.reason, self.content = request.method, HTTPStatus(self.status).phrase, content
        self._request_info, self._url, self._real_url = request, request.url, request.url
        self._headers = CIMultiDictProxy(CIMultiDict(headers))
        self._raw_headers = tuple((name.encode(), value.encode()) for name, value in headers)
        self._loop, self._cache = asyncio.get_running_loop(), dict[str, Any]()
        content.feed_data(self._body)
        content.feed_eof()

    async def read(self) -> bytes:
        return self._body
