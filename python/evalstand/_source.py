"""A hash of a function's code, which comments, layout and Python's version leave as it is."""

from __future__ import annotations

import _ast
import functools
import linecache
import os
import warnings

from evalstand import _native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_DEEPEST = 4
_MOST_ITEMS = 100
"""A larger collection is data that the cases share, and would be read again for each."""
_NOT_OWN = tuple(os.path.dirname(it) + os.sep for it in (__file__, linecache.__file__))
_FUNCTIONS = (_ast.Lambda, _ast.FunctionDef, _ast.AsyncFunctionDef)


def digest(function: Any, eval_file: str) -> str | None:
    """Of its own text and the plain values that it holds, but not of what it reaches by a global name.

    A value counts only if it is written in the eval's file or the function's. Any other may be a port or a
    temporary folder, which differs in every run. A library's function has none.
    """
    plain = _plain(function, _DEEPEST, (eval_file,))
    return None if plain is None else _native.digest(ascii(plain))


def _is_own(function: Any) -> bool:
    """By the path alone, since asking Python where its packages are would slow the start."""
    file = getattr(getattr(function, "__code__", None), "co_filename", None)
    return isinstance(file, str) and not file.startswith(_NOT_OWN) and not _is_installed(file)


def _is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(file.split(os.sep))


def _plain(value: Any, depth: int, files: tuple[str, ...]) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, (str, bytes, int, float)):
        unsigned = abs(value) if isinstance(value, (int, float)) else value
        return value if any(unsigned in _literals_in(_version_of(it)) for it in files) else None
    if type(value).__module__ == "re" and hasattr(value, "pattern"):
        return _plain(value.pattern, depth, files), value.flags
    if depth == 0:
        return None
    if isinstance(value, (list, tuple, set, frozenset, dict)):
        items = value.items() if isinstance(value, dict) else value
        parts = [ascii(_plain(it, depth - 1, files)) for it in items] if len(value) <= _MOST_ITEMS else []
        return parts if isinstance(value, (list, tuple)) else sorted(parts)
    if isinstance(value, functools.partial):
        return _plain(value.func, depth, files), _plain([value.args, value.keywords], depth, files)
    if hasattr(value, "__func__"):
        if _is_own(value.__func__):
            files += (value.__func__.__code__.co_filename,)
        fields = getattr(value.__self__, "__dict__", None)
        return _plain(value.__func__, depth, files), _plain(fields, depth, files)
    if _is_own(value):
        file = value.__code__.co_filename
        text = _text_of(value.__code__, _version_of(file))
        return text and (text, [_plain(it, depth - 1, (*files, file)) for it in _held_by(value)])
    if callable(value) and _is_own(type(value).__call__):
        return _plain(value.__call__, depth, files)
    is_wrapper = callable(value) and hasattr(value, "__wrapped__")
    return _plain(value.__wrapped__, depth - 1, files) if is_wrapper else None


def _held_by(function: Any) -> list[Any]:
    """A default that is a literal is in its text, and looking for it would mean reading the whole file."""
    code = function.__code__
    is_in_text = _has_plain_defaults(code, _version_of(code.co_filename))
    held = [] if is_in_text else [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        try:
            held.append(cell.cell_contents)
        except ValueError:
            continue
    return held


def _version_of(file: str) -> tuple[str, int, int]:
    try:
        status = os.stat(file)
    except OSError:
        return file, 0, 0
    return file, status.st_mtime_ns, status.st_size


@functools.lru_cache(maxsize=64)
def _lines_of(version: tuple[str, int, int]) -> list[str]:
    linecache.checkcache(version[0])
    return linecache.getlines(version[0])


def _nodes(source: str) -> Iterator[Any]:
    """The compiler's own tree, which needs no import."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            found = [compile(source, "", "exec", _ast.PyCF_ONLY_AST, dont_inherit=True)]
    except (SyntaxError, ValueError):
        return
    for node in found:
        yield node
        for field in vars(node).values():
            found += [it for it in (field if type(field) is list else [field]) if isinstance(it, _ast.AST)]


@functools.lru_cache(maxsize=64)
def _literals_in(version: tuple[str, int, int]) -> frozenset[Any]:
    return frozenset(it.value for it in _nodes("".join(_lines_of(version))) if type(it) is _ast.Constant)


@functools.lru_cache(maxsize=256)
def _functions_in(version: tuple[str, int, int], start: int, end: int) -> dict[int, list[Any]]:
    """Those between two lines, by the line at which they start."""
    found: dict[int, list[Any]] = {}
    for node in _nodes("".join(_lines_of(version)[start:end])):
        if isinstance(node, _FUNCTIONS):
            line = min(it.lineno for it in [node, *getattr(node, "decorator_list", ())])
            found.setdefault(start + line, []).append(node)
    return found


@functools.lru_cache(maxsize=4096)
def _node_of(code: Any, version: tuple[str, int, int]) -> Any:
    """Parses only the statement around it, unless a text of several lines hides where that starts or ends."""
    lines, line = _lines_of(version), code.co_firstlineno
    starts = _statements_in(version)
    start = max((at for at in starts if at < line), default=0)
    end = min((at for at in starts if at >= line), default=len(lines))
    found = _functions_in(version, start, end).get(line) or _functions_in(version, 0, len(lines)).get(
        line, []
    )
    found = [it for it in found if getattr(it, "name", "<lambda>") == code.co_name] or found
    return max(found, key=lambda it: len(found) > 1 and _likeness(it, code), default=None)


@functools.lru_cache(maxsize=64)
def _statements_in(version: tuple[str, int, int]) -> list[int]:
    lines = _lines_of(version)
    starts = [at for at, it in enumerate(lines) if it[:1] not in " \t\n#)]}"]
    return [
        at for before, at in zip([-1, *starts], starts, strict=False) if before < 0 or lines[before][0] != "@"
    ]


def _likeness(node: Any, code: Any) -> tuple[bool, ...]:
    """Tells apart the lambdas of one line, of which another may be the task."""
    if not isinstance(node, _ast.Lambda):
        return ()
    outer: Any = compile(f"lambda {','.join(code.co_freevars)}: 0", "", "eval", _ast.PyCF_ONLY_AST)
    outer.body.body = node
    made = compile(outer, "", "eval")
    for _ in range(2):
        made = [it for it in made.co_consts if isinstance(it, type(code))][-1]

    def parts(of: Any) -> tuple[Any, ...]:
        values = [it for it in of.co_consts if not isinstance(it, type(code)) and "<lambda>" not in str(it)]
        inner = [parts(it) for it in of.co_consts if isinstance(it, type(code))]
        return of.co_varnames, of.co_names, values, of.co_code, inner

    return tuple(a == b for a, b in zip(parts(made), parts(code), strict=True))


def _has_plain_defaults(code: Any, version: tuple[str, int, int]) -> bool:
    arguments = _node_of(code, version).args
    return all(it is None or type(it) is _ast.Constant for it in arguments.defaults + arguments.kw_defaults)


@functools.lru_cache(maxsize=4096)
def _text_of(code: Any, version: tuple[str, int, int]) -> str | None:
    node = _node_of(code, version)
    return node and _shape(node)


def _shape(node: Any) -> str:
    """`ast.dump` differs between Pythons in the fields that are empty."""
    if isinstance(node, list):
        return ",".join(_shape(it) for it in node if not _is_docstring(it))
    if not isinstance(node, _ast.AST):
        return ascii(node)
    fields = [(name, getattr(node, name, None)) for name in node._fields]
    shown = [f"{name}={_shape(it)}" for name, it in fields if it not in (None, [])]
    return f"{type(node).__name__}({' '.join(shown)})"


def _is_docstring(node: Any) -> bool:
    return type(node) is _ast.Expr and type(node.value) is _ast.Constant
