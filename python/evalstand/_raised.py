"""Shows each result the exceptions that its task catches, since one may be a tool's failure.

Before Python 3.12 only a tracer sees them all, and that would slow the task. There, those that leave a
pool's thread are seen, which is where async agents run their sync tools.
"""

from __future__ import annotations

import sys

from evalstand._native import RaiseHook
from evalstand._scope import CURRENT

_NOTE = RaiseHook(CURRENT)
_NAME = "evalstand"
_TOOL_IDS = (4, 3)
"""Those that Python keeps for no debugger, profiler or the like."""


def note(error: BaseException) -> None:
    """For each function that `error` has left."""
    entry = error.__traceback__
    while entry is not None:
        _NOTE(entry.tb_frame.f_code, 0, error)
        entry = entry.tb_next


def watch() -> None:
    if sys.version_info >= (3, 12):
        monitoring = sys.monitoring
        users = [monitoring.get_tool(it) for it in _TOOL_IDS]
        if _NAME not in users and None in users:
            tool = _TOOL_IDS[users.index(None)]
            monitoring.use_tool_id(tool, _NAME)
            monitoring.register_callback(tool, monitoring.events.PY_UNWIND, _NOTE)
            monitoring.set_events(tool, monitoring.events.PY_UNWIND)


def stop_watching() -> None:
    if sys.version_info >= (3, 12):
        for tool in _TOOL_IDS:
            if sys.monitoring.get_tool(tool) == _NAME:
                sys.monitoring.set_events(tool, 0)
                sys.monitoring.free_tool_id(tool)
