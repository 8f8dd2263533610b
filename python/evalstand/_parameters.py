"""Which argument each parameter of a scorer stands for."""

from __future__ import annotations

import functools
import inspect
import re

from evalstand._callables import name_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ARGUMENTS = ("output", "expected", "case", "input", "metadata", "trace", "fixture")
"""The first three may go by position, or by a telling name. The rest go only by their own names."""
_OUTPUT, _EXPECTED, _CASE = range(3)

_TELLING_WORDS = (
    (
        _EXPECTED,
        {"expected", "reference", "references", "ref", "refs", "gold", "golden", "ideal", "truth", "true"},
    ),
    (_OUTPUT, {"output", "outputs", "prediction", "predictions", "predicted", "pred", "preds", "generated"}),
    # Beside `predicted`, the `actual` value is the expected one.
    (_OUTPUT, {"actual", "response", "reply", "completion", "candidate", "hypothesis", "got"}),
    (_EXPECTED, {"target", "targets", "want", "wanted", "correct"}),
)
"""What a word in a parameter's name says, the surest first."""
_INPUT_NAMES = ("inputs", "question", "prompt", "query")
_NEAR_MISSES = {"traces": "trace", "spans": "trace", "trajectory": "trace", "fixtures": "fixture"}


def wanted(function: Any) -> tuple[list[int], list[int]]:
    """Which of the arguments go by position, and which by name."""
    if not callable(function):
        raise TypeError(f"a scorer must be callable, but got {function!r}; see evalstand.scorers")
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except ValueError:
        # Neither a type such as `bool` nor a wrapped built-in scorer tells of its parameters.
        return [_OUTPUT] if isinstance(function, type) else [_OUTPUT, _EXPECTED, _CASE], []
    if isinstance(function, functools.partial):
        parameters = [it for it in parameters if it.name not in function.keywords]
    positional = [it for it in parameters if it.kind <= it.POSITIONAL_OR_KEYWORD]
    needed = [it.name for it in positional if it.default is it.empty]
    keywords = [it for it in parameters if it.kind is it.KEYWORD_ONLY]
    unknown = [it.name for it in keywords if it.default is it.empty and it.name not in ARGUMENTS]
    if extra := [name for name in needed if name not in ARGUMENTS[3:]][3:] + unknown:
        raise _refusal(function, f"needs `{extra[0]}`", "give it a default, or use functools.partial")
    if positional and not needed and not {"output", "case"} & {it.name for it in parameters}:
        # With every default left alone, it would never see the output.
        needed = [positional[0].name]
    # A parameter with a default is a setting, such as `threshold=0.5`, unless its name says otherwise.
    optional = [it for it in positional[len(needed) :] if it.kind is it.POSITIONAL_OR_KEYWORD] + keywords
    by_name = [ARGUMENTS.index(it.name) for it in optional if it.name in ARGUMENTS]
    if slips := [name for name in needed if name in _NEAR_MISSES]:
        raise _refusal(function, f"needs `{slips[0]}`", f"name it `{_NEAR_MISSES[slips[0]]}`")
    others = [name for name in needed if name not in ARGUMENTS[3:]]
    meant = dict(zip(others, _bind(function, others, by_name), strict=True))
    by_position = [meant[name] if name in meant else ARGUMENTS.index(name) for name in needed]
    if any(it.kind is it.VAR_POSITIONAL for it in parameters):
        rest = [it for it in range(3) if it not in by_position]
        named = [ARGUMENTS.index(it.name) for it in keywords if it.name in ARGUMENTS]
        return by_position + [it for it in rest if it not in named], named
    return by_position, by_name


def _bind(function: Any, names: list[str], by_name: list[int]) -> list[int]:
    """A name that says what it is gets that. Any other gets what its position says, if that is free."""
    meant = {name: ARGUMENTS.index(name) for name in names if name in ARGUMENTS}
    free = [it for it in range(3) if it not in [*meant.values(), *by_name]]
    if _OUTPUT in free and len(names) == len(meant) + 1:
        meant.update({name: _OUTPUT for name in names if name not in meant})
    for argument, words in _TELLING_WORDS:
        telling = [it for it in names if it not in meant and words & _words_of(it)]
        if argument in free and len(telling) == 1:
            meant[telling[0]] = argument
            free.remove(argument)
    untold = [name for name in names if name not in meant]
    for position, name in enumerate(names):
        if name in untold and position in free:
            meant[name] = position
        # A task may well write a query, but not beside another parameter that could be its output.
        is_output = meant.get(name) == _OUTPUT and name[:5] != "input" and set(untold) <= {name}
        if name in _INPUT_NAMES and len(names) + len(by_name) > 1 and not is_output:
            raise _refusal(function, f"needs `{name}`", "name it `input`")
        if name not in meant:
            raise _refusal(function, f"leaves unclear what `{name}` is", "give it one of those names")
    return [meant[name] for name in names]


def _words_of(name: str) -> set[str]:
    return {word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _refusal(function: Any, fault: str, remedy: str) -> TypeError:
    rule = f"a scorer is given only ({', '.join(ARGUMENTS)})"
    return TypeError(f"the scorer {name_of(function)} {fault}, but {rule}; {remedy}")
