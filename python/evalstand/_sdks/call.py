"""The steps of an intercepted call that are the same in every HTTP library."""

from __future__ import annotations

import time
from contextvars import ContextVar

from evalstand._native import SdkCall

Answer = tuple[int, list[tuple[str, str]], bytes]
"""A status, headers and a body, which the SDK is given in place of the server's."""

SENDING: ContextVar[str | None] = ContextVar("evalstand_sending", default=None)
"""The URL that httpx is sending to. It may do so through aiohttp, which must not count it again."""


def wait(call: SdkCall) -> Answer | None:
    """Waits until the rate limits let `call` go, unless it is refused meanwhile."""
    while isinstance(turn := call.wait(), float):
        time.sleep(turn)
    return turn


async def await_turn(call: SdkCall) -> Answer | None:
    """Like `wait`."""
    while isinstance(turn := call.wait(), float):
        import asyncio

        await asyncio.sleep(turn)
    return turn


def fail(call: SdkCall, error: BaseException, unconnected: tuple[type[Exception], ...] = ()) -> None:
    """Ends `call` with `error`. Errors of the types `unconnected` arise before anything is sent."""
    if isinstance(error, Exception):
        from evalstand._failure import headline

        call.fail(headline(error), not isinstance(error, unconnected))
    else:
        call.abandon()
