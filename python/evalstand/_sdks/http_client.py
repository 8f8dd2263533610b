"""The hook of `http.client`, through which urllib, urllib3, requests and botocore all send.

A request that may be a model call is held back until it is whole. Then its bytes go out as they are, or the
connection is given a socket that only reads back the answer.
"""

from __future__ import annotations

import functools
import io
import re
import zlib
from http import HTTPStatus
from typing import Any

from evalstand import _native
from evalstand._native import SdkCall
from evalstand._scope import CURRENT, HOOKS
from evalstand._sdks.call import SENDING, Answer, fail, wait

# What is kept on a connection: the request so far, its call once it is sent, and how to connect first.
_HELD, _CALL, CONNECT = "_evalstand_held", "_evalstand_call", "_evalstand_connect"
_HTTPS_PORT = 443
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def hook(client: Any, /) -> None:
    for name, wrap in {
        "putrequest": _begin,
        "send": _send,
        "getresponse": _end,
    }.items():
        HOOKS.replace(client.HTTPConnection, name, wrap)


def watched_url(connection: Any, method: str, url: str) -> str | None:
    """The whole URL of a request that may be a model call."""
    if method.upper() != "POST" or SENDING.get() is not None:
        return None
    if url.startswith("/"):
        tunnel = getattr(connection, "_tunnel_host", None)
        host, port = (tunnel, connection._tunnel_port) if tunnel else (connection.host, connection.port)
        scheme = "https" if connection.default_port == _HTTPS_PORT else "http"
        host = f"[{host.strip('[]')}]" if ":" in host else host
        url = f"{scheme}://{host}:{port}{url}"
    return url if _native.watches(CURRENT.get(), method, url, "") else None


def _begin(putrequest: Any) -> Any:
    @functools.wraps(putrequest)
    def hooked(connection: Any, method: str, url: str, *arguments: Any, **keywords: Any) -> None:
        vars(connection).pop(_HELD, None)
        vars(connection).pop(_CALL, None)
        putrequest(connection, method, url, *arguments, **keywords)
        if whole := watched_url(connection, method, url):
            vars(connection)[_HELD] = _Request(whole)

    return hooked


def _send(send: Any) -> Any:
    @functools.wraps(send)
    def hooked(connection: Any, data: Any) -> None:
        request = vars(connection).get(_HELD)
        if request is None:
            send(connection, data)
        elif request.add(data):
            del vars(connection)[_HELD]
            _release(connection, request, send)

    return hooked


def _release(connection: Any, request: _Request, send: Any) -> None:
    call = _native.intercept(CURRENT.get(), request.url, request.headers, bytes(request.content))
    is_connected = False
    try:
        if answer := call if call is None or isinstance(call, tuple) else wait(call):
            connection.sock = _Answered(answer, connection.sock)
            return
        if callable(connect := vars(connection).get(CONNECT)):
            connect()
        if connection.sock is None and connection.auto_open:
            connection.connect()
        is_connected = True
        send(connection, request.sent if call is None else _asking_for_gzip(request.sent))
    except BaseException as error:
        if call is not None and not isinstance(call, tuple):
            fail(call, error, () if is_connected else (Exception,))
        raise
    vars(connection)[_CALL] = call


def _asking_for_gzip(request: bytearray) -> bytes:
    """Python itself reads neither Brotli nor Zstandard."""
    head, gap, body = bytes(request).partition(b"\r\n\r\n")
    field = rb"(?im)^(accept-encoding:)([^\r\n]*)"
    head = re.sub(field, lambda it: it[1] + (b" gzip" if b"gzip" in it[2] else b" identity"), head)
    return head + gap + body


def _end(getresponse: Any) -> Any:
    @functools.wraps(getresponse)
    def hooked(connection: Any) -> Any:
        if (request := vars(connection).pop(_HELD, None)) is not None:
            # It is shorter than it said, which is for the server to answer.
            connection.send(request.sent)
        if (call := vars(connection).pop(_CALL, None)) is None:
            return getresponse(connection)
        try:
            response = getresponse(connection)
        except BaseException as error:
            fail(call, error)
            raise
        headers = [(name.encode(), value.encode(errors="replace")) for name, value in response.getheaders()]
        call.head(response.status, headers)
        response.fp = io.BufferedReader(_Tee(call, response))
        return response

    return hooked


class _Body:
    """Takes the framing off a body, piece by piece. Without a length or chunks it lasts until the end."""

    def __init__(self, length: int | None, is_chunked: bool) -> None:
        self.is_whole = length == 0 and not is_chunked
        self.lasts_until_closed = length is None and not is_chunked
        self._left, self._is_chunked = 0 if is_chunked else length, is_chunked
        self._line = b""

    def content_of(self, data: bytes) -> bytes:
        if self._left is None:
            return data
        content, stream = bytearray(), io.BytesIO(data)
        while stream.tell() < len(data) and not self.is_whole:
            if self._left:
                content += (piece := stream.read(self._left))
                self._left -= len(piece)
                self.is_whole = not self._left and not self._is_chunked
            elif (line := self._line + stream.readline()).endswith(b"\n"):
                self._line = b""
                if line.strip():
                    self._left = abs(int(line.partition(b";")[0], 16))
                    self.is_whole = not self._left
            else:
                self._line = line
        return bytes(content)


class _Request:
    def __init__(self, url: str) -> None:
        self.url, self.sent, self.content = url, bytearray(), bytearray()
        self.headers: list[tuple[bytes, bytes]] = []
        self._body: _Body | None = None

    def add(self, data: Any) -> bool:
        """Whether it must go now. `data` is whatever `send` takes, and begins with the whole head."""
        data = data.read() if hasattr(data, "read") else data
        try:
            data = data.encode("latin-1") if isinstance(data, str) else bytes(memoryview(data))
        except TypeError:
            data = b"".join(data)
        self.sent += data
        if self._body is None:
            head, _, data = data.partition(b"\r\n\r\n")
            lines = (line.partition(b":") for line in head.split(b"\r\n")[1:])
            self.headers = [(name.lower(), value.strip()) for name, _, value in lines]
            named = dict(self.headers)
            self._body = _Body(int(named.get(b"content-length", 0)), b"transfer-encoding" in named)
        self.content += self._body.content_of(data)
        return self._body.is_whole


class _Answered:
    """The socket of a response that never crossed the network. The real one is closed with it."""

    def __init__(self, answer: Answer, real: Any) -> None:
        status, headers, body = answer
        fields = [*headers, ("content-length", str(len(body))), ("connection", "close")]
        lines = [f"HTTP/1.1 {status} {HTTPStatus(status).phrase}", *map(": ".join, fields), "", ""]
        self._response = "\r\n".join(lines).encode() + body
        self.close = real.close if real is not None else self.settimeout

    def makefile(self, *arguments: Any, **keywords: Any) -> io.BufferedReader:
        return io.BufferedReader(io.BytesIO(self._response))

    def settimeout(self, *arguments: Any) -> None:
        """Nothing is waited for."""

    shutdown = sendall = settimeout


class _Tee(io.RawIOBase):
    """A response's file, of which the call sees each piece before the library does."""

    def __init__(self, call: SdkCall, response: Any) -> None:
        self._call, self._file = call, response.fp
        self._body = _Body(response.length, response.chunked)
        is_packed = response.getheader("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
        self._unpack = zlib.decompressobj(_GZIP_OR_ZLIB).decompress if is_packed else bytes
        if self._body.is_whole:
            call.finish()

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return int(self._file.fileno())

    def readinto(self, buffer: Any) -> int:
        try:
            data = self._file.read1(len(buffer))
        except BaseException as error:
            fail(self._call, error)
            raise
        try:
            self._call.chunk(self._unpack(self._body.content_of(data)))
        except (ValueError, zlib.error) as error:
            fail(self._call, error)
        if self._body.is_whole or (not data and self._body.lasts_until_closed):
            self._call.finish()
        elif not data:
            self._call.fail("the body ended too soon", True)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._call.abandon()
        self._file.close()
        super().close()
