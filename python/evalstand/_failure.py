"""Turns an exception into a message and the user's own frames."""

from __future__ import annotations

import os
import sys
import sysconfig
import traceback

_OURS = os.path.dirname(__file__) + os.sep
_LIBRARIES = tuple({sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")})
_MOST_FRAMES = 8
_MOST_CAUSES = 5


class Described(Exception):
    """A failure that is already in words, as one from another process is."""

    def __init__(self, message: str, frames: list[str] | None = None) -> None:
        super().__init__(message)
        self.frames = frames or []


def shown(path: str) -> str:
    """`path` as a user would type it in the working folder."""
    return path.removeprefix(os.getcwd() + os.sep)


def is_own(function: object) -> bool:
    """Whether `function` is the user's, and no library's."""
    return is_own_file(getattr(getattr(function, "__code__", None), "co_filename", None))


def is_own_file(file: str | None) -> bool:
    return file is not None and not file.startswith((_OURS, *_LIBRARIES))


def headline(error: BaseException) -> str:
    """The type and the text of `error`."""
    try:
        text = error.msg if isinstance(error, SyntaxError) else str(error)
    except Exception:
        text = ""
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def describe(error: BaseException) -> tuple[str, list[str]]:
    """The message of `error`, and its frames from the outermost in, followed by its causes."""
    if isinstance(error, Described):
        return str(error), error.frames
    frames = [_frame_text(frame) for frame in _own_frames(error)]
    pending, seen = _causes(error), [error]
    while pending and len(seen) <= _MOST_CAUSES:
        cause = pending.pop(0)
        if all(cause is not other for other in seen):
            seen.append(cause)
            frames += [f"caused by {headline(cause)}", *map(_frame_text, _own_frames(cause)[-1:])]
            pending += _causes(cause)
    return headline(error), frames


def place(error: BaseException, file: str) -> str:
    """`file`, with the line in it at which `error` arose."""
    lines = [frame.lineno for frame in _own_frames(error) if frame.filename == file]
    return f"{shown(file)}:{lines[-1]}" if lines else shown(file)


def debug(error: BaseException) -> None:
    """Opens the debugger where `error` was raised."""
    import pdb

    message, frames = describe(error)
    print(message, *frames, sep="\n", file=sys.stderr)
    pdb.post_mortem(error.__traceback__)


def _causes(error: BaseException) -> list[BaseException]:
    members = getattr(error, "exceptions", ())
    grouped = [it for it in members if isinstance(it, BaseException)] if isinstance(members, tuple) else []
    return grouped or ([error.__cause__] if error.__cause__ is not None else [])


def _own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    frames_of_others = [it for it in frames if not it.filename.startswith((_OURS, "<frozen "))]
    # An application that is installed as a package has no frames outside the libraries.
    own = [it for it in frames_of_others if not it.filename.startswith(_LIBRARIES)] or frames_of_others[-1:]
    if isinstance(error, SyntaxError) and error.filename:
        own.append(traceback.FrameSummary(error.filename, error.lineno, "", line=error.text or ""))
    return own[-_MOST_FRAMES:]


def _frame_text(frame: traceback.FrameSummary) -> str:
    where = f"{shown(frame.filename)}:{frame.lineno}" + (f" in {frame.name}" if frame.name else "")
    return f"{where}\n    {frame.line.strip()}" if frame.line else where
