"""Notes which files are read while eval files are imported, since a prompt in a file is part of its task."""

from __future__ import annotations

import builtins
import functools
import io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

READS: set[tuple[str, str, str, int]] = set()
"""Each file, the file of the code that opened it, and the module and line that were being imported."""


class Noting:
    """Stands in for `open` inside its block. An audit hook would stay on, and slow every task."""

    def __enter__(self) -> None:
        self._open, self._is_on = io.open, True
        functools.update_wrapper(self, self._open)
        self._replace(self._open, self)

    def __exit__(self, *_: object) -> None:
        self._is_on = False
        self._replace(self, self._open)

    def __call__(self, file: Any, *arguments: Any, **keywords: Any) -> Any:
        opened = self._open(file, *arguments, **keywords)
        if self._is_on and isinstance(opened.name, str) and not opened.writable():
            frame = sys._getframe(1)
            while frame.f_back and frame.f_globals.get("__name__", "").startswith("pathlib"):
                frame = frame.f_back
            opener = frame.f_code.co_filename
            while frame.f_back and frame.f_code.co_name != "<module>":
                frame = frame.f_back
            READS.add((os.path.abspath(opened.name), opener, frame.f_code.co_filename, frame.f_lineno))
        return opened

    @staticmethod
    def _replace(old: object, new: object) -> None:
        for module in (builtins, io):
            if vars(module)["open"] is old:
                vars(module)["open"] = new
