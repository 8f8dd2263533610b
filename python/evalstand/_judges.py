"""Rubrics, and what a direct call of a judge returns."""

from __future__ import annotations

from evalstand import _native
from evalstand._models import Score, _Model
from evalstand._scope import imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator, Mapping
    from os import PathLike
    from typing import Any


class Rubric(_Model):
    """A criterion, with what each rating of it means."""

    __slots__ = ("name", "description", "levels", "threshold")  # noqa: RUF023

    name: str
    """Names its scores, and the rubric in a case's `criteria`."""
    description: str
    """What is being rated."""
    levels: dict[int, str]
    """What earns each rating. The lowest and the highest are the ends of the scale."""
    threshold: float | None
    """The lowest rating that passes, in place of 3.5 on a scale from 1 to 5."""

    def __init__(
        self, name: str, description: str, levels: Mapping[int, str], threshold: float | None = None
    ) -> None:
        _native.check_rubric(dict(zip(self.__slots__, (name, description, levels, threshold), strict=False)))
        self.name = name
        self.description = description
        self.levels = {int(rating): text for rating, text in levels.items()}
        self.threshold = threshold

    @classmethod
    def load(cls, path: str | PathLike[str]) -> list[Rubric]:
        """The rubrics in a YAML or JSON file."""
        return [cls(**fields) for fields in _native.read_rubrics(path)]

    @classmethod
    def built_in(cls) -> list[Rubric]:
        """Relevance, accuracy, completeness and helpfulness."""
        return [cls(**fields) for fields in _native.read_rubrics(None)]


class _Call:
    """One call of a judge, which is made when it is awaited or when a score of it is first read."""

    def __init__(self, pending: _native.Pending[list[Score]]) -> None:
        self._outcome: _native.Pending[list[Score]] | list[Score] = pending

    def wait(self) -> list[Score]:
        if not isinstance(self._outcome, list):
            self._outcome = self._outcome.wait()
        return self._outcome

    def __await__(self) -> Generator[Any, None, list[Score]]:
        if not isinstance(self._outcome, list):
            self._outcome = yield from self._outcome.__await__()
        return self._outcome


class _Coroutine:
    """Makes an awaitable a coroutine, which is all that `asyncio.run` and `create_task` take."""

    def __await__(self) -> Generator[Any, None, Any]:
        raise NotImplementedError

    def _steps(self) -> Any:
        return vars(self).setdefault("_begun", self.__await__())

    def send(self, value: None) -> Any:
        return self._steps().send(value)

    def throw(self, *error: Any) -> Any:
        return self._steps().throw(*error)

    def close(self) -> None:
        self._steps().close()


def _plain(score: Score) -> Score:
    """A score that cannot be awaited, with any field that was set on `score`."""
    return Score._unchecked(score.name, score.value, score.passed, score.error, score.metadata, score._judge)


class AwaitableScore(Score, _Coroutine):
    """A judge's score. Async code awaits it; other code just reads it."""

    # `asyncio.gather` hashes what it is given.
    __hash__ = object.__hash__

    def __init__(self, call: _Call, index: int) -> None:
        self._call = call
        self._index = index

    def __getattr__(self, name: str) -> Any:
        if name not in Score.__slots__:
            raise AttributeError(name)
        return getattr(self._call.wait()[self._index], name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Score) and self._fields() == other._fields()

    def __repr__(self) -> str:
        return repr(_plain(self))

    def __await__(self) -> Generator[Any, None, Score]:
        yield from self._call.__await__()
        return _plain(self)


class AwaitableScores(list[Score], _Coroutine):
    """The same for several criteria."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, call: _Call, count: int) -> None:
        super().__init__(AwaitableScore(call, index) for index in range(count))
        self._call = call

    def __await__(self) -> Generator[Any, None, list[Score]]:
        yield from self._call.__await__()
        return [_plain(score) for score in self]


def deliver(pending: _native.Pending[list[Score]], count: int) -> Score | list[Score]:
    """The `count` scores of a direct call, which must not block a running event loop."""
    call, asyncio = _Call(pending), imported("asyncio")
    if asyncio is None or asyncio._get_running_loop() is None:
        call.wait()
    return AwaitableScore(call, 0) if count == 1 else AwaitableScores(call, count)
