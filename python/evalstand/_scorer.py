"""Calls a user's scorer with the arguments that it declares."""

from __future__ import annotations

from contextvars import ContextVar

from evalstand import _native
from evalstand._callables import is_async, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from evalstand._models import Case

    Function = TypeVar("Function", bound=Callable[..., Any])
    Planned = tuple[str, Any, bool, float | None, list[str]]

EVAL_FILE = ContextVar("eval_file", default="")
"""The file of the eval whose cases are being read."""


def scorer(function: Function) -> Function:
    """Checks at once that `function` can be a scorer. Any callable can, with or without this."""
    _bind(function)
    return function


class required:
    """Makes any scorer a check: it runs first, and when it fails no judge is called.

    A value with no verdict passes if it reaches `threshold`.
    """

    def __init__(self, scorer: Callable[..., Any], *, threshold: float = 1.0) -> None:
        if not callable(scorer) or not 0 <= threshold <= 1:
            raise ValueError("required takes a scorer, and a threshold from 0 to 1")
        self.scorer = scorer
        self.threshold = threshold
        self.__name__ = name_of(scorer)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.scorer(*arguments, **keywords)


def not_(scorer: Callable[..., Any]) -> Callable[..., Any]:
    """Passes what `scorer` fails. An error stays an error, and a value becomes 1 minus itself."""
    if isinstance(scorer, _native.Builtin):
        return scorer._inside("not")
    if isinstance(scorer, required):
        import math

        check = required(not_(scorer.scorer))
        # A value that just reached the threshold must now just miss it.
        check.threshold = math.nextafter(1 - scorer.threshold, 2)
        return check
    if isinstance(scorer, _PerTurn):
        return _PerTurn(scorer.scorer, [*scorer.wrappers, "not"])
    _bind(scorer)
    return _Negated(scorer)


def each_turn(scorer: Callable[..., Any]) -> Callable[..., Any]:
    """Applies `scorer` to the text of each of the assistant's turns. The worst turn decides, and is named."""
    return _per_turn(scorer, "each_turn")


def last_turn(scorer: Callable[..., Any]) -> Callable[..., Any]:
    """Applies `scorer` to the text of the assistant's last turn."""
    return _per_turn(scorer, "last_turn")


def _per_turn(scorer: Callable[..., Any], which: str) -> Callable[..., Any]:
    if isinstance(scorer, _native.Builtin):
        return scorer._inside(which)
    if isinstance(scorer, required):
        check = required(_per_turn(scorer.scorer, which))
        check.threshold = scorer.threshold
        return check
    if isinstance(scorer, _PerTurn):
        raise ValueError(f"`{which}` cannot hold `{scorer.wrappers[0]}`; keep one of them")
    plan(scorer)
    return _PerTurn(scorer, [which])


class _PerTurn:
    """The user's own scorer, which the engine calls for single turns."""

    def __init__(self, scorer: Callable[..., Any], wrappers: list[str]) -> None:
        self.scorer, self.wrappers = scorer, wrappers
        self.__name__ = "_".join([*reversed(wrappers), name_of(scorer)])

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.__name__} scores only in an eval; list it among the scorers")


class _Negated:
    def __init__(self, scorer: Callable[..., Any]) -> None:
        self.scorer = scorer
        self.__name__ = f"not_{name_of(scorer)}"

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return _negate(self.scorer(*arguments, **keywords))


def _negate(returned: Any) -> Any:
    async def later() -> Any:
        return _negate(await returned)

    if hasattr(type(returned), "__await__"):
        return later()
    scores = _native.negate(returned)
    return scores if isinstance(returned, (list, tuple)) else scores[0]


def plan(function: Any) -> Planned:
    """Its name, a function of the output and the case, whether that is async, its threshold and wrappers."""
    threshold = None
    while isinstance(function, required):
        function, threshold = function.scorer, function.threshold if threshold is None else threshold
    if isinstance(function, _native.Builtin):
        return function.__name__, function, False, threshold, []
    if isinstance(function, _PerTurn):
        return *plan(function.scorer)[:3], threshold, function.wrappers
    if isinstance(function, _Negated):
        _, call, awaits, *_ = plan(function.scorer)
        return function.__name__, _Negated(call), awaits, threshold, []
    return name_of(function), _bind(function), is_async(function), threshold, []


def written(scorer: Any) -> Any:
    """One of a case's scorers as YAML would list it. A function is known by its name and its code."""
    if isinstance(scorer, _native.Builtin):
        return scorer._written()
    if isinstance(scorer, required):
        return {"required": {"scorer": written(scorer.scorer), "threshold": scorer.threshold}}
    if not callable(scorer):
        return scorer
    return {"$type": "function", "$repr": name_of(scorer), "code": code_of(scorer, EVAL_FILE.get())}


def code_of(scorer: Any, eval_file: str) -> str | None:
    """A hash of the user's function inside any wrappers, if there is one."""
    while isinstance(scorer, (required, _Negated, _PerTurn)):
        scorer = scorer.scorer
    if isinstance(scorer, _native.Builtin):
        return None
    from evalstand._source import digest

    return digest(scorer, eval_file)


def of_case(at: int) -> Callable[[Any, Case], Any]:
    """A function of the output and the case that calls the case's own scorer at `at`."""
    return lambda output, case: plan(case.scorers[at])[1](output, case)


def refuse_if_it_needs_a_fixture(function: Any) -> None:
    """For a scorer of an eval that has none."""
    while isinstance(function, (required, _Negated, _PerTurn)):
        function = function.scorer
    if isinstance(function, _native.Builtin):
        return
    from evalstand._parameters import ARGUMENTS, wanted

    if any(ARGUMENTS.index("fixture") in indices for indices in wanted(function)):
        raise TypeError(
            f"the scorer {name_of(function)} takes `fixture`, but its eval has none; "
            "give it one with evaluate(fixture=...)"
        )


def _argument(name: str, output: Any, case: Case) -> Any:
    if name in ("output", "case"):
        return output if name == "output" else case
    if name not in ("trace", "fixture"):
        return getattr(case, name)
    from evalstand._failure import Described
    from evalstand._scope import CURRENT
    from evalstand._task_trace import TaskTrace

    job: Any = CURRENT.get()
    if name == "trace":
        return TaskTrace(job.trace())
    if (fixture := job.fixture()) is None:
        raise Described(
            "not measured: this scorer needs a fixture, which lives only while its task's result is made; "
            "run the eval, with fixture="
        )
    return fixture.value


def _bind(function: Any) -> Callable[[Any, Case], Any]:
    from evalstand._parameters import ARGUMENTS, wanted

    by_position, by_name = wanted(function)

    def call(output: Any, case: Case) -> Any:
        keywords = {ARGUMENTS[index]: _argument(ARGUMENTS[index], output, case) for index in by_name}
        return function(*[_argument(ARGUMENTS[index], output, case) for index in by_position], **keywords)

    if by_position == [0, 1] and not by_name:
        return lambda output, case: function(output, case.expected)
    return call
