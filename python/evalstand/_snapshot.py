"""The JSON forms of objects that the extension does not know itself.

An object whose own code fails has no form. Any other failure here is raised, so that it never becomes data.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Set
from typing import Any

_LONGEST_REPR = 100_000
_MOST_DECIMAL_BITS = 300_000


def simplify(value: Any) -> Any:
    """A plainer object that stands for `value`, or `NotImplemented`."""
    convert = _converter(type(value))
    try:
        return convert(value)
    except Exception:
        return NotImplemented


def _converter(kind: Any) -> Callable[[Any], Any]:
    # By name, since a module in `sys.modules` may be one that another thread has half imported.
    bases = {f"{str(it.__module__).partition('.')[0]}.{it.__name__}" for it in kind.__mro__}
    if "enum.Enum" in bases:
        return lambda it: it.value
    if issubclass(kind, int):
        from decimal import Decimal

        # `str` refuses thousands of digits, and any way to write millions takes minutes.
        return lambda it: str(Decimal(it)) if it.bit_length() < _MOST_DECIMAL_BITS else hex(it)
    if bases & {"decimal.Decimal", "uuid.UUID", "pathlib.PurePath"}:
        return str
    if bases & {"datetime.date", "datetime.time"}:
        return lambda it: it.isoformat()
    if bases & {"numpy.generic", "numpy.ndarray"}:
        return lambda it: it.tolist()
    if issubclass(kind, Mapping):
        return dict
    if issubclass(kind, Set):
        return lambda it: sorted(it, key=describe)
    if bases & {"collections.deque", "collections.UserList"}:
        return list
    if hasattr(kind, "__dataclass_fields__"):
        from dataclasses import fields

        return _attributes(fields(kind))
    if hasattr(kind, "__attrs_attrs__"):
        return _attributes(kind.__attrs_attrs__)
    if hasattr(kind, "model_dump"):
        return lambda it: it.model_dump()
    return lambda _: NotImplemented


def _attributes(fields: Any) -> Callable[[Any], Any]:
    return lambda it: {field.name: getattr(it, field.name) for field in fields}


def describe(value: object) -> str:
    """`repr` without addresses, which would make a case look edited in every run."""
    try:
        text = repr(value)
    except (Exception, SystemExit):
        return "<no repr>"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text[:_LONGEST_REPR])
