"""Calls a user's scorer with as many of (output, expected, case) as it declares."""

from __future__ import annotations

from evalstand import _native
from evalstand._callables import is_async, name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from evalstand._models import Case

    Function = TypeVar("Function", bound=Callable[..., Any])

_ARGUMENTS = ("output", "expected", "case")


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


def plan(function: Any) -> tuple[str, Any, bool, float | None]:
    """The scorer's name, a function of the output and the case, whether it is async, and its threshold."""
    threshold = None
    while isinstance(function, required):
        function, threshold = function.scorer, function.threshold if threshold is None else threshold
    if isinstance(function, _native.Builtin):
        return function.__name__, function, False, threshold
    return name_of(function), _bind(function), is_async(function), threshold


def _bind(function: Any) -> Callable[[Any, Case], Any]:
    by_position, by_name = _wanted(function)

    def call(output: Any, case: Case) -> Any:
        given = (output, case.expected, case)
        keywords = {_ARGUMENTS[index]: given[index] for index in by_name}
        return function(*[given[index] for index in by_position], **keywords)

    if by_position == [0, 1] and not by_name:
        return lambda output, case: function(output, case.expected)
    return call


def _wanted(function: Any) -> tuple[list[int], list[int]]:
    """Which of the three arguments go by position, and which by name."""
    import inspect

    if not callable(function):
        raise TypeError(f"a scorer must be callable, but got {function!r}; see evalstand.scorers")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        # Neither a type such as `bool` nor a wrapped built-in scorer tells of its parameters.
        return [0] if isinstance(function, type) else [0, 1, 2], []
    positional = [it for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
    needed = [it.name for it in positional if it.default is it.empty]
    keywords = [it for it in parameters if it.kind is it.KEYWORD_ONLY]
    unknown = [it.name for it in keywords if it.default is it.empty and it.name not in _ARGUMENTS]
    if extra := needed[3:] + unknown:
        raise TypeError(
            f"the scorer {name_of(function)} needs `{extra[0]}`, but a scorer is given only "
            "(output, expected, case); give it a default, or use functools.partial"
        )
    if "input" in needed and "output" in needed:
        # By position, one of the two would silently be given the wrong thing.
        raise TypeError(
            f"the scorer {name_of(function)} needs `input`, but a scorer is given only "
            "(output, expected, case); take `case`, and read case.input"
        )
    if any(it.kind is it.VAR_POSITIONAL for it in parameters):
        return [0, 1, 2], []
    named = all(name in _ARGUMENTS for name in needed[1:])
    first = [_ARGUMENTS.index(name) if name in _ARGUMENTS else 0 for name in needed]
    by_position = first if named and len(set(first)) == len(first) else list(range(len(needed)))
    # A parameter with a default is a setting, such as `threshold=0.5`, unless its name says otherwise.
    optional = [it for it in positional[len(needed) :] if it.kind is it.POSITIONAL_OR_KEYWORD] + keywords
    by_name = [_ARGUMENTS.index(it.name) for it in optional if it.name in _ARGUMENTS]
    return by_position, by_name
