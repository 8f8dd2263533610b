"""Puts one live response through the three layers, outside any eval."""

from __future__ import annotations

from evalstand import _native, _scorer
from evalstand._judges import Rubric
from evalstand._models import Case, Score, _Model
from evalstand.scorers import basic_checks, judge

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, Literal

    Status = Literal["PASS", "FAIL", "REVIEW", "ERROR"]
    Layer = Literal["deterministic", "llm_judge", "human"]
    Criteria = str | Rubric | Sequence[str | Rubric] | None
    Scorers = Sequence[Callable[..., Any]] | None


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


def check(
    question: Any,
    response: Any,
    *,
    expected: Any = None,
    criteria: Criteria = None,
    human: bool = False,
    context: Any = None,
    scorers: Scorers = None,
    **settings: Any,
) -> Checked:
    """Runs `basic_checks`, then `judge`, then if `human` asks a person; stops at the first that fails.

    `criteria` are the judge's, and `[]` skips it. Further keywords, such as `model` and `votes`, go to the
    judge too. `scorers` replaces the first two layers with other built-in scorers.
    """
    found = _start(question, response, expected, criteria, human, context, scorers, settings).wait()
    return Checked(*(found.ask() if isinstance(found, _native.Question) else found))


async def acheck(
    question: Any,
    response: Any,
    *,
    expected: Any = None,
    criteria: Criteria = None,
    human: bool = False,
    context: Any = None,
    scorers: Scorers = None,
    **settings: Any,
) -> Checked:
    """`check`, for async code."""
    found = await _start(question, response, expected, criteria, human, context, scorers, settings)
    if isinstance(found, _native.Question):
        import asyncio

        found = await asyncio.to_thread(found.ask)
    return Checked(*found)


def _start(
    question: Any,
    response: Any,
    expected: Any,
    criteria: Criteria,
    human: bool,
    context: Any,
    scorers: Scorers,
    settings: dict[str, Any],
) -> _native.Pending[tuple[Status, Layer, list[Score]] | _native.Question]:
    if scorers is None:
        scorers = [basic_checks, *_judges(criteria, settings)]
    elif criteria is not None or settings:
        raise TypeError("with `scorers`, give the judge its own settings, as in judge(criteria=[...])")
    plans = []
    for name, scorer, _, threshold, _ in map(_scorer.plan, scorers):
        if not isinstance(scorer, _native.Builtin):
            raise TypeError(f"check takes only built-in scorers; call {name} yourself")
        plans.append((scorer, threshold))
    case = Case("", question, expected, {} if context is None else {"context": context})
    return _native.check(case, response, plans, human)


def _judges(criteria: Criteria, settings: dict[str, Any]) -> list[_native.Builtin]:
    if criteria is None:
        return [judge(**settings)]
    listed = [criteria] if isinstance(criteria, str | Rubric) else list(criteria)
    if own := [it for it in listed if isinstance(it, Rubric)]:
        settings = {**settings, "rubrics": own}
    names = [it.name if isinstance(it, Rubric) else it for it in listed]
    return [judge(criteria=names, **settings)] if names else []
