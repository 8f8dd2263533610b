"""What a task did, as its scorers see it."""

from __future__ import annotations

from typing import Any

from evalstand._failure import Described
from evalstand._models import Record, Trace


class Tool(Record):
    """One use of a tool."""

    id: str | None
    """The model's id of the call."""
    name: str
    arguments: Any
    result: Any
    """None if it was never seen."""
    error: str | None


class TaskTrace:
    """A scorer's `trace`. Reading a part that is not known makes the score "not measured"."""

    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def _part(self, name: str) -> list[Any]:
        part = self._parts[name]
        if isinstance(part, dict):
            raise Described(part["error"])
        return list(part)

    @property
    def spans(self) -> list[Trace]:
        """Every span of the task, in the order they began."""
        return [Trace(it) for it in self._part("spans")]

    @property
    def calls(self) -> list[Trace]:
        """The task's model calls, in the order they began."""
        return [Trace(it) for it in self._part("calls")]

    @property
    def tools(self) -> list[Tool]:
        """The tools that the task used, in the order they were asked for."""
        return [Tool(it) for it in self._part("tools")]

    @property
    def passages(self) -> list[str]:
        """The texts that the task retrieved or, failing that, those that its case holds as context."""
        return self._part("passages")

    def __repr__(self) -> str:
        sizes = (
            f"{len(it) if isinstance(it, list) else 'unknown'} {name}" for name, it in self._parts.items()
        )
        return f"<TaskTrace: {', '.join(sizes)}>"
