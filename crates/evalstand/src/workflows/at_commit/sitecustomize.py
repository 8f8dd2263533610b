"""Lists what a Python program reads for an earlier commit, if that is named like a changed file."""

from __future__ import annotations

import os
import sys

_HERE = os.path.dirname(__file__)
with open(os.path.join(_HERE, "names"), "rb") as _file:
    _names = set(_file.read().split(b"\0"))
_seen: set[bytes] = set()


def _note(event: str, arguments: tuple[object, ...]) -> None:
    if event == "exec":
        # An import may read only the compiled copy of its file.
        path = getattr(arguments[0], "co_filename", None)
    elif event == "open" and str(arguments[1]).startswith("r"):
        path = arguments[0]
    else:
        return
    if isinstance(path, (str, bytes, os.PathLike)) and os.path.basename(os.fsencode(path)) in _names:
        whole = os.path.abspath(os.fsencode(path))
        if whole not in _seen:
            _seen.add(whole)
            with open(os.path.join(_HERE, "read"), "ab") as log:
                log.write(whole + b"\0")


sys.addaudithook(_note)
# The environment's own module of this name still runs.
sys.path.remove(_HERE)
_this = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ModuleNotFoundError as _error:
    if _error.name != __name__:
        raise
    sys.modules[__name__] = _this
