"""Puts one live response through the three layers, outside any eval."""

from __future__ import annotations

import _thread
import functools

from evalstand import _native, _scorer
from evalstand._judges import Rubric
from evalstand._models import Case, Score, _Model
from evalstand.scorers import basic_checks, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Coroutine, Sequence
    from typing import Any, Literal, ParamSpec

    Status = Literal["PASS", "FAIL", "REVIEW", "ERROR"]
    Layer = Literal["deterministic", "llm_judge", "human"]
    Criteria = str | Rubric | Sequence[str | Rubric] | None
    Scorers = Sequence[Callable[..., Any]] | None
    Started = tuple[_native.Pending[tuple[Status, Layer, list[Score]]], Callable[["Checked"], "Checked"]]
    Given = ParamSpec("Given")

# A person answers one question at a time.
_ASKING = _thread.allocate_lock()


class Checked(_Model):
    """What became of a check. It is true only if it passed."""

    __slots__ = ("status", "layer", "scores")  # noqa: RUF023

    status: Status
    """`REVIEW` means that a person was to approve the response, and has not."""
    layer: Layer
    """The layer that decided: the first that did not pass, or else the last."""
    scores: list[Score]
    """The scores of every layer that was reached."""

    def __init__(self, status: Status, layer: Layer, scores: list[Score]) -> None:
        self.status = status
        self.layer = layer
        self.scores = scores

    def __bool__(self) -> bool:
        return self.status == "PASS"


def _start(
    question: Any,
    response: Any,
    *,
    expected: Any = None,
    criteria: Criteria = None,
    human: bool = False,
    context: Any = None,
    scorers: Scorers = None,
    **settings: Any,
) -> Started:
    """Runs `basic_checks`, then `judge`, then if `human` asks a person; stops at the first that fails.

    `criteria` are the judge's, and `[]` skips it. Further keywords, such as `model` and `votes`, go to the
    judge too. `scorers` replaces the first two layers with other built-in scorers.
    """
    listed = [criteria] if isinstance(criteria, str | Rubric) else None if criteria is None else [*criteria]
    if scorers is None:
        scorers = [basic_checks, *_judges(listed, settings)]
    elif criteria is not None or settings:
        raise TypeError("with `scorers`, give the judge its own settings, as in judge(criteria=[...])")
    plans = []
    for name, scorer, _, threshold in map(_scorer.plan, scorers):
        if not isinstance(scorer, _native.Builtin):
            raise TypeError(f"check takes only built-in scorers; call {name} yourself")
        plans.append((scorer, threshold))
    case = Case("", question, expected, {} if context is None else {"context": context})

    def ask_person(checked: Checked) -> Checked:
        """Has a person score the response: on its one criterion, or on helpfulness."""
        with _ASKING:
            rubric = listed[0] if listed and len(listed) == 1 else None
            status, scores = _native.ask_person(Case("", question, expected), response, rubric)
        return Checked(status, "human", checked.scores + scores)

    return _native.check(case, response, plans, human), ask_person


def _both_ways(
    start: Callable[Given, Started],
) -> tuple[Callable[Given, Checked], Callable[Given, Coroutine[Any, Any, Checked]]]:
    """A blocking function and an async one, each with the parameters and the docstring of `start`."""

    def check(*arguments: Given.args, **keywords: Given.kwargs) -> Checked:
        pending, ask_person = start(*arguments, **keywords)
        checked = Checked(*pending.wait())
        return ask_person(checked) if checked.status == "REVIEW" else checked

    async def acheck(*arguments: Given.args, **keywords: Given.kwargs) -> Checked:
        import asyncio

        pending, ask_person = start(*arguments, **keywords)
        checked = Checked(*await pending)
        return await asyncio.to_thread(ask_person, checked) if checked.status == "REVIEW" else checked

    # `help` reads the signature from `start`.
    start.__annotations__["return"] = "Checked"
    for function in (check, acheck):
        functools.update_wrapper(function, start, assigned=["__doc__"])
        function.__qualname__ = function.__name__
    return check, acheck


check, acheck = _both_ways(_start)


def _judges(listed: list[str | Rubric] | None, settings: dict[str, Any]) -> list[_native.Builtin]:
    if listed is None:
        return [judge(**settings)]
    if own := [it for it in listed if isinstance(it, Rubric)]:
        settings = {**settings, "rubrics": own}
    names = [it.name if isinstance(it, Rubric) else it for it in listed]
    return [judge(criteria=names, **settings)] if names else []
