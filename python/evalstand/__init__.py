"""Test LLM applications as easily as you run unit tests."""

from __future__ import annotations

# `typing` and most other modules are imported only where they are needed, all through this package:
# together they would take longer than a small run does.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalstand import llm, scorers, stats
    from evalstand._check import Checked, acheck, check
    from evalstand._conversation import conversation
    from evalstand._dataset import Dataset, dataset
    from evalstand._eval import Eval, Gate, evaluate
    from evalstand._judges import Rubric
    from evalstand._models import Case, Result, Score, Trace
    from evalstand._run import Run
    from evalstand._scorer import scorer
    from evalstand._task_trace import TaskTrace, Tool
    from evalstand._trace import trace

    __version__: str

__all__ = [
    "Case",
    "Checked",
    "Dataset",
    "Eval",
    "Gate",
    "Result",
    "Rubric",
    "Run",
    "Score",
    "TaskTrace",
    "Tool",
    "Trace",
    "acheck",
    "check",
    "conversation",
    "dataset",
    "evaluate",
    "llm",
    "scorer",
    "scorers",
    "stats",
    "trace",
]

_HOMES = {
    "Case": "_models",
    "Checked": "_check",
    "Dataset": "_dataset",
    "Eval": "_eval",
    "Gate": "_eval",
    "Result": "_models",
    "Rubric": "_judges",
    "Run": "_run",
    "Score": "_models",
    "TaskTrace": "_task_trace",
    "Tool": "_task_trace",
    "Trace": "_models",
    "acheck": "_check",
    "check": "_check",
    "conversation": "_conversation",
    "dataset": "_dataset",
    "evaluate": "_eval",
    "scorer": "_scorer",
    "trace": "_trace",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return __import__("evalstand._native")._native.VERSION
        if name not in __all__:
            raise AttributeError(f"module 'evalstand' has no attribute {name!r}")
        module = __import__(f"evalstand.{_HOMES.get(name, name)}", fromlist=["*"])
        globals()[name] = getattr(module, name) if name in _HOMES else module
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
