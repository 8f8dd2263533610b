"""A hash of a function's code, which comments, layout and Python's version leave as it is."""

from __future__ import annotations

import ast
import functools
import hashlib
import linecache
import os
import re
from typing import Any

from evalstand._failure import is_own

_DEEPEST = 4
_MOST_ITEMS = 100
"""A larger collection is data that the cases share, and would be read again for each."""


def digest(function: Any, eval_file: str) -> str:
    """Of its own text and the plain values that it holds, but not of the functions that it calls by name.

    A value counts only if it is written in the eval's file or the function's. Any other may be a port or a
    temporary folder, which differs in every run.
    """
    plain = _plain(function, _DEEPEST, (_literals_of(eval_file),))
    return hashlib.blake2b(ascii(plain).encode(), digest_size=8).hexdigest()


def _plain(value: Any, depth: int, literals: tuple[frozenset[Any], ...]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (str, bytes, int, float)):
        unsigned = abs(value) if isinstance(value, (int, float)) else value
        return value if any(unsigned in it for it in literals) else None
    if isinstance(value, re.Pattern):
        return _plain(value.pattern, depth, literals), value.flags
    if depth == 0:
        return None
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        items = value.items() if isinstance(value, dict) else value
        parts = [ascii(_plain(it, depth - 1, literals)) for it in items] if len(value) <= _MOST_ITEMS else []
        return sorted(parts) if isinstance(value, (set, frozenset)) else parts
    if isinstance(value, functools.partial):
        return _plain(value.func, depth, literals), _plain([value.args, value.keywords], depth, literals)
    if hasattr(value, "__func__"):
        if is_own(value.__func__):
            literals += (_literals_of(value.__func__.__code__.co_filename),)
        fields = getattr(value.__self__, "__dict__", None)
        return _plain(value.__func__, depth, literals), _plain(fields, depth, literals)
    if is_own(value):
        file = value.__code__.co_filename
        literals += (_literals_of(file),)
        return _text_of(value.__code__, file), [_plain(it, depth - 1, literals) for it in _held_by(value)]
    if callable(value) and is_own(type(value).__call__):
        return _plain(value.__call__, depth, literals)
    is_wrapper = callable(value) and hasattr(value, "__wrapped__")
    return _plain(value.__wrapped__, depth - 1, literals) if is_wrapper else None


def _held_by(function: Any) -> list[Any]:
    held = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        try:
            held.append(cell.cell_contents)
        except ValueError:
            continue
    return held


def _literals_of(file: str) -> frozenset[Any]:
    try:
        status = os.stat(file)
    except OSError:
        return frozenset()
    return _literals_in(file, status.st_mtime_ns, status.st_size)


@functools.lru_cache(maxsize=64)
def _literals_in(file: str, *_version: int) -> frozenset[Any]:
    linecache.checkcache(file)
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return frozenset()
    return frozenset(it.value for it in ast.walk(tree) if isinstance(it, ast.Constant))


@functools.lru_cache(maxsize=4096)
def _text_of(code: Any, file: str) -> str | None:
    linecache.checkcache(file)
    return _functions_in("".join(linecache.getlines(file))).get(code.co_firstlineno)


@functools.lru_cache(maxsize=64)
def _functions_in(source: str) -> dict[int, str]:
    """By the line at which they start."""
    found: dict[int, str] = {}
    try:
        tree = ast.parse(source)
    except SyntaxError:
        return found
    for node in ast.walk(tree):
        if isinstance(node, (ast.Lambda, ast.FunctionDef, ast.AsyncFunctionDef)):
            line = min(it.lineno for it in [node, *getattr(node, "decorator_list", ())])
            found[line] = found.get(line, "") + _shape(node)
    return found


def _shape(node: Any) -> str:
    """`ast.dump` differs between Pythons in the fields that are empty."""
    if isinstance(node, list):
        return ",".join(map(_shape, node))
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = [f"{name}={_shape(it)}" for name, it in ast.iter_fields(node) if it not in (None, [])]
    return f"{type(node).__name__}({' '.join(fields)})"
