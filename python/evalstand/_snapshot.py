"""The JSON forms of objects that the extension does not know itself."""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping, Set
from typing import Any

_LONGEST_REPR = 100_000
_MOST_DECIMAL_BITS = 300_000
_SHOWN_AS_TEXT = (("decimal", "Decimal"), ("uuid", "UUID"), ("pathlib", "PurePath"))


def _is_a(value: object, module: str, *names: str) -> bool:
    """An object cannot be of a class whose module was never imported."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in names))


def simplify(value: Any) -> Any:
    """A plainer object that stands for `value`. Raises if there is none."""
    kind = type(value)
    if _is_a(value, "enum", "Enum"):
        return value.value
    if isinstance(value, int):
        from decimal import Decimal

        # `str` refuses thousands of digits, and any way to write millions takes minutes.
        return str(Decimal(value)) if value.bit_length() < _MOST_DECIMAL_BITS else hex(value)
    if any(_is_a(value, *known) for known in _SHOWN_AS_TEXT):
        return str(value)
    if _is_a(value, "datetime", "date", "time"):
        return value.isoformat()
    if _is_a(value, "numpy", "generic", "ndarray"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=describe)
    if _is_a(value, "collections", "deque", "UserList"):
        return list(value)
    if hasattr(kind, "__dataclass_fields__"):
        return {field.name: getattr(value, field.name) for field in sys.modules["dataclasses"].fields(value)}
    if hasattr(kind, "__attrs_attrs__"):
        return {field.name: getattr(value, field.name) for field in kind.__attrs_attrs__}
    if hasattr(kind, "model_dump"):
        return value.model_dump()
    raise TypeError(kind)


def describe(value: object) -> str:
    """`repr` without addresses, which would make a case look edited in every run."""
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value)[:_LONGEST_REPR])
