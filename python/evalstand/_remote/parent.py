"""Gives a child process a ticket to the result that it works for, and serves its requests."""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import pickle
import socket
import threading
from typing import Any

from evalstand._remote import child
from evalstand._remote.link import LOOPBACK, SECRET_BYTES, SOCKETS, Link, start_thread
from evalstand._remote.services import Services
from evalstand._scope import HOOKS

_FEWEST_TO_SWEEP = 64
_LOCK = threading.Lock()


def ticket_to(scope: Any) -> child.Ticket:
    if (inherited := child.ticket_of(scope)) is not None:
        return inherited
    with _LOCK:
        return _desk(os.getpid()).ticket_to(scope)


@functools.cache
def _desk(process: int) -> _Desk:
    return _Desk()


class _Desk:
    def __init__(self) -> None:
        self._listener = socket.create_server((LOOPBACK, 0), backlog=socket.SOMAXCONN)
        self._listener.setblocking(True)
        SOCKETS.add(self._listener)
        self._secret = os.urandom(SECRET_BYTES)
        self._numbers = itertools.count()
        self._sweep_at = _FEWEST_TO_SWEEP
        self.scopes: dict[int, Any] = {}
        start_thread(self._accept)

    def ticket_to(self, scope: Any) -> child.Ticket:
        if len(self.scopes) >= self._sweep_at:
            self.scopes = {number: it for number, it in self.scopes.items() if it.is_open()}
            self._sweep_at = max(2 * len(self.scopes), _FEWEST_TO_SWEEP)
        number = next(self._numbers)
        if scope is not None:
            self.scopes[number] = scope
        return child.Ticket(self._listener.getsockname()[1], self._secret, HOOKS.traces_sdks, number)

    def _accept(self) -> None:
        while True:
            with contextlib.suppress(OSError):
                start_thread(self._serve, Link(self._listener.accept()[0]))

    def _serve(self, link: Link) -> None:
        services = _Services(self, link)
        for message in link.messages(self._secret, is_parent=True):
            services.serve(*pickle.loads(message))
        services.close()


class _Services(Services):
    def __init__(self, desk: _Desk, link: Link) -> None:
        super().__init__(None, link.send)
        self._desk = desk

    def _redeem(self, scope: int, ticket: int) -> None:
        self._objects[scope] = self._desk.scopes.get(ticket)

    def _open(self, scope: int, inner: int, *span: Any) -> None:
        if self._objects.get(scope) is not None:
            super()._open(scope, inner, *span)

    def _method(self, number: int, name: str, *arguments: Any) -> Any:
        """A span that belongs to no result is dropped."""
        return self._objects.get(number) and super()._method(number, name, *arguments)
