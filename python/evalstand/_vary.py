"""Puts varied texts into a copy of a case, whose input keeps its own types."""

from __future__ import annotations

import copy
import enum
from typing import Any

from evalstand._models import Case


def varied(case: Case, texts: list[tuple[list[str], str]]) -> Case:
    changed = case.input
    for path, text in texts:
        changed = _replaced(changed, path, text)
    return case.model_copy(update={"input": changed})


def _replaced(value: Any, path: list[str], text: str) -> Any:
    if not path:
        if not isinstance(value, str) or isinstance(value, enum.Enum):
            raise TypeError(f"not measured: --vary changes text, and this is a {type(value).__name__}")
        return text
    step, rest = path[0], path[1:]
    if isinstance(value, tuple):
        items = _replaced(list(value), path, text)
        return getattr(value, "_make", tuple)(items)
    own = copy.copy(value)
    if isinstance(value, list):
        own[int(step)] = _replaced(value[int(step)], rest, text)
    elif isinstance(value, dict):
        key = next((it for it in value if str(it) == step), step)
        own[key] = _replaced(value[key], rest, text)
    else:
        # Also where the class is frozen.
        object.__setattr__(own, step, _replaced(getattr(value, step), rest, text))
    return own
