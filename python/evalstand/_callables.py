"""What can be told of a function before it is called."""

from __future__ import annotations

import functools

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_COROUTINE_FLAG = 0x80


def is_async(function: Any) -> bool:
    """Whether `function` is `async def`. Any other is called on a thread, and awaited if it asks to be."""
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(function, "__code__", None) or getattr(type(function).__call__, "__code__", None)
    flags = getattr(code, "co_flags", 0)
    return isinstance(flags, int) and bool(flags & _COROUTINE_FLAG)


def name_of(function: Any) -> str:
    """The name that a scorer's scores go by."""
    while isinstance(function, functools.partial) and not hasattr(function, "__name__"):
        function = function.func
    name = getattr(function, "__name__", None) or type(function).__name__
    return "scorer" if name == "<lambda>" else str(name)
