"""Tells `evalstand watch` which files a pass writes, so that it does not take them for the user's edits."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The audit events that change files. For each path among their arguments: its index, and that of the
# descriptor of the folder that it may start from.
_PATHS: dict[str, dict[int, int | None]] = {
    "open": {0: None},
    "os.chmod": {0: 2},
    "os.link": {1: 3},
    "os.remove": {0: 1},
    "os.rename": {0: 2, 1: 3},
    "os.symlink": {1: 2},
    "os.truncate": {0: None},
    "os.utime": {0: 3},
    "shutil.rmtree": {0: None},
    "sqlite3.connect": {0: None},
}


def note_in(log: str) -> None:
    """Appends each path to `log` before the file is touched, with a NUL after it."""
    noted = {os.path.abspath(os.fsencode(log))}

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _PATHS or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            return
        for index, folder in _PATHS[event].items():
            if folder is not None and arguments[folder] not in (None, -1):
                continue
            try:
                path = os.path.abspath(os.fsencode(arguments[index]))
                # A folder stands for all that is in it, which is true only of one that is moved or removed.
                if path not in noted and (event in ("os.rename", "shutil.rmtree") or not os.path.isdir(path)):
                    noted.add(path)
                    with open(log, "ab", buffering=0) as file:
                        file.write(os.path.realpath(path) + b"\0")
            except (OSError, TypeError, ValueError):
                # An error here would fail the user's own call.
                continue

    sys.addaudithook(note)
