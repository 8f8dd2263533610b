"""The connection between a run's process and those that it forks or spawns, over loopback."""

from __future__ import annotations

import contextlib
import contextvars
import hmac
import socket
import threading
import weakref
from collections.abc import Iterator
from queue import SimpleQueue
from typing import Any

LOOPBACK = "127.0.0.1"
SECRET_BYTES = 32
_LENGTH_BYTES = 8

SOCKETS: weakref.WeakSet[socket.socket] = weakref.WeakSet()


def close_inherited() -> None:
    """A copy in a forked process would keep the other end from hearing that this one has gone."""
    for inherited in list(SOCKETS):
        inherited.close()


class Link:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        SOCKETS.add(connection)
        self._connection = connection
        # A finaliser may send in the middle of another message.
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()

    def send(self, message: bytes) -> None:
        self._outbox.put(message)

    def messages(self, secret: bytes, *, is_parent: bool) -> Iterator[bytes]:
        """Until the other end has gone. They are pickles, so each end first shows its half of `secret`."""
        childs, parents = secret[: SECRET_BYTES // 2], secret[SECRET_BYTES // 2 :]
        with contextlib.suppress(OSError, EOFError), self._connection:
            if not is_parent:
                self._connection.sendall(childs)
            if not hmac.compare_digest(self._read(len(childs)), childs if is_parent else parents):
                return
            if is_parent:
                self._connection.sendall(parents)
            start_thread(self._write)
            while True:
                yield self._read(int.from_bytes(self._read(_LENGTH_BYTES), "big"))
        self._outbox.put(None)

    def _read(self, count: int) -> bytes:
        received = bytearray()
        while len(received) < count:
            if not (piece := self._connection.recv(count - len(received))):
                raise EOFError
            received += piece
        return bytes(received)

    def _write(self) -> None:
        with contextlib.suppress(OSError):
            while (message := self._outbox.get()) is not None:
                self._connection.sendall(len(message).to_bytes(_LENGTH_BYTES, "big") + message)


def start_thread(function: Any, *arguments: Any) -> threading.Thread:
    """A thread that belongs to no result."""
    thread = threading.Thread(target=function, args=arguments, name="evalstand", daemon=True)
    contextvars.Context().run(thread.start)
    return thread
