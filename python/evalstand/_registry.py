"""Remembers which eval file declared which evals."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType
    from typing import Any

    from evalstand._eval import Eval

importing: list[str] = []
"""The files that are being imported to collect their evals, whatever their names."""

_declared: dict[str, tuple[dict[str, Any], list[Eval]]] = {}
_OURS = os.path.dirname(__file__) + os.sep


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if not frame.f_code.co_filename.startswith(_OURS):
            yield frame
        frame = frame.f_back


def _is_in_eval_file(frame: FrameType) -> bool:
    return frame.f_code.co_filename.endswith("_eval.py") or frame.f_code.co_filename in importing


def calling_eval_file() -> str | None:
    """The nearest eval file on the stack."""
    frame = next(filter(_is_in_eval_file, _callers()), None)
    return frame and os.path.abspath(frame.f_code.co_filename)


def register(declared: Eval) -> tuple[str, int]:
    """Files `declared` under the eval file whose import is running, and returns where it is declared.

    That file may have called a helper to declare it, and may itself be imported by another.
    """
    for frame in _callers():
        if frame.f_code.co_name == "<module>" and _is_in_eval_file(frame):
            key = os.path.realpath(frame.f_code.co_filename)
            # A file that runs a second time, under another module name, starts afresh.
            if key not in _declared or _declared[key][0] is not frame.f_globals:
                _declared[key] = frame.f_globals, []
            _declared[key][1].append(declared)
            break
    else:
        frame = next(_callers())
    return os.path.abspath(frame.f_code.co_filename), frame.f_lineno


def declared_in(file: str) -> list[Eval]:
    """The evals of `file`, if it has been imported."""
    return _declared.get(os.path.realpath(file), ({}, []))[1]


def note_on_empty(file: str) -> str:
    """What to say of an eval file that has no eval."""
    return f"{os.path.relpath(file)} declares no eval: it never calls evaluate() when imported."
