"""What a forked or spawned process does with its ticket. It connects only once it has something to ask."""

from __future__ import annotations

import os
import pickle
import socket
import sys
import threading
from concurrent.futures import Future
from typing import Any, NamedTuple

from evalstand._remote import stand_ins
from evalstand._remote.link import LOOPBACK, Link, close_inherited, start_thread
from evalstand._scope import CURRENT, HOOKS

_ENDINGS = ("finish", "fail", "abandon", "lasted", "report")
_AFTER_THE_RUN = {"watches": False, "gateway_variables": ()}
"""A process that outlives the run goes on as if there had been none."""
_GONE = "the evalstand process that started this one has ended, so no model can be called through it"


class Ticket(NamedTuple):
    port: int
    secret: bytes
    traces_sdks: bool
    number: int
    """Of a scope in the process that has the run."""


_driver: _Driver | None = None


def ticket_of(scope: Any) -> Ticket | None:
    """The ticket to hand on to a process of this one's own, if this is a child."""
    return None if _driver is None else getattr(scope, "ticket", _driver.ticket._replace(number=-1))


def scope_of(ticket: Ticket) -> Any:
    global _driver
    if _driver is None:
        _driver = _Driver(ticket)
        HOOKS.install_in_child(ticket.traces_sdks)
        _driver.install(is_cache_only=True)
    return _Scope(_driver, ticket)


def adopt(ticket: Ticket) -> None:
    """All that this process does from now on is for the ticket's result."""
    CURRENT.set(scope_of(ticket))


def start_afresh() -> None:
    """After a fork, which leaves no thread behind the connections."""
    close_inherited()
    if _driver is not None:
        _driver.reset()


class _Scope(stand_ins.Scope):
    """The parent hears of it when it is first used."""

    _driver: _Driver

    def __init__(self, driver: _Driver, ticket: Ticket, *, is_span: bool = False) -> None:
        super().__init__(driver)
        self.ticket = ticket
        self._known_from = os.getpid() if is_span else None

    @property
    def number(self) -> int:
        with self._driver.lock:
            if self._known_from != os.getpid():
                self._driver.tell("redeem", self._number, self.ticket.number)
                self._known_from = os.getpid()
        return self._number

    def print(self, text: str) -> bool:
        return False

    def _inner(self) -> _Scope:
        return _Scope(self._driver, self.ticket, is_span=True)

    def __del__(self) -> None:
        if self._known_from == os.getpid():
            self._driver.tell("drop", self._number)


class _Driver(stand_ins.Driver):
    def __init__(self, ticket: Ticket) -> None:
        self.ticket = ticket
        self.reset()

    def reset(self) -> None:
        super().__init__(self._post)
        self.lock = threading.RLock()
        self._link: Link | None = None
        self._reader: threading.Thread | None = None
        self._is_gone = False

    def tell(self, name: str, *arguments: Any, number: int | None = None) -> bool:
        """An ending is waited for, since the result may be final as soon as this process has answered."""
        is_ending = number is None and name == "method" and arguments[1] in _ENDINGS
        if is_ending and threading.current_thread() is not self._reader and not sys.is_finalizing():
            return self.ask(name, *arguments).exception() is None
        return super().tell(name, *arguments, number=number)

    def ask(self, name: str, *arguments: Any) -> Future[Any]:
        answer = super().ask(name, *arguments)
        if self._is_gone:
            self._give_up()
        if name in _AFTER_THE_RUN and answer.exception() is not None:
            answer = Future()
            answer.set_result(_AFTER_THE_RUN[name])
        return answer

    def _post(self, message: tuple[str, bytes]) -> None:
        with self.lock:
            if self._link is None and not self._is_gone:
                connection = socket.socket()
                try:
                    connection.connect((LOOPBACK, self.ticket.port))
                    self._link = Link(connection)
                    self._reader = start_thread(self._read, self._link)
                except OSError:
                    connection.close()
                    self._is_gone = True
        if self._link is not None and not self._is_gone:
            self._link.send(message[1])

    def _read(self, link: Link) -> None:
        for message in link.messages(self.ticket.secret, is_parent=False):
            self.take_answer(message)
        self._is_gone = True
        self._give_up()

    def _give_up(self) -> None:
        with self.lock:
            for number in list(self._waiting):
                self.take_answer(pickle.dumps((number, None, ConnectionError(_GONE))))
