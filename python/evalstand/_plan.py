"""Loads an eval's cases, and hands the eval to the engine."""

from __future__ import annotations

import functools
import itertools
import os

from evalstand import _native, _scorer
from evalstand._callables import is_async
from evalstand._collector import FewCollections
from evalstand._dataset import Dataset
from evalstand._models import Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import Any, TypeGuard

    from evalstand._conversation import conversation
    from evalstand._eval import Eval
    from evalstand._fixture import Fixtures
    from evalstand._host import Host
    from evalstand._models import Case

    Failure = tuple[str, list[str]]


class Loaded:
    """An eval in the terms that `_native.EvalPlan` reads."""

    def __init__(
        self,
        declared: Eval,
        host: Host,
        keep_output: Callable[..., None] | None,
    ) -> None:
        self.cases = _load_cases(declared, host, may_run_again=keep_output is not None)
        self.tasks = tasks_of(declared)
        self.conversation = declared.task._settings if _is_bot(declared.task) else None
        self.scorers = [_scorer.plan(function) for function in declared.scorers]
        self.codes = [_scorer.code_of(function, declared.file) for function in declared.scorers]
        self.metrics = [metric.name for metric in declared.metrics]
        self.columns = functools.partial(_columns, declared.columns) if declared.columns else None
        self.keep_output = keep_output
        self.repeat = declared.repeat
        self.gate = vars(declared.gate)
        self.metadata = declared.metadata
        self._stand_in: Callable[[str, int, str | None], Callable[..., Any]] | None = None
        self._fixtures: Fixtures | None = None
        self.set_up: Callable[[Case], Any] | None = None
        if declared.fixture is not None:
            self._use_fixture(declared.fixture, declared.task, host)

    def _use_fixture(self, make: Callable[..., Any], task: Any, host: Host) -> None:
        from evalstand._fixture import Fixtures

        if host.cluster is not None:
            raise ValueError(
                "under --dask a task and its scorers run in different processes, which cannot share a "
                "fixture; use --shard, or run without --dask"
            )
        self._fixtures = fixtures = Fixtures(make, host)
        self.set_up = fixtures.set_up
        bot = task.bot if _is_bot(task) else None
        self.tasks = [(name, fixtures.task(it, awaits, bot), awaits) for name, it, awaits in self.tasks]
        self.scorers = [self._beside_fixture(planned) for planned in self.scorers]

    def _beside_fixture(self, planned: _scorer.Planned) -> _scorer.Planned:
        name, function, awaits, threshold, wrappers = planned
        if self._fixtures is not None and not isinstance(function, _native.Builtin):
            function = self._fixtures.beside(function, awaits)
        return name, function, awaits, threshold, wrappers

    def plan_own(self, case: Case, at: int) -> _scorer.Planned | None:
        """The plan of one of a case's own scorers. The engine reads those that are data."""
        if not callable(case.scorers[at]):
            return None
        name, function, awaits, threshold, wrappers = _scorer.plan(case.scorers[at])
        if self._stand_in is None or isinstance(function, _native.Builtin):
            return self._beside_fixture((name, function, awaits, threshold, wrappers))
        return name, self._stand_in("case's scorer", at, name), False, threshold, wrappers

    def move_to(self, stand_in: Callable[[str, int, str | None], Callable[..., Any]]) -> None:
        """Replaces the user's functions by sync ones that have them called elsewhere."""
        self._stand_in = stand_in
        self.tasks = [
            (name, stand_in("task", index, name), False) for index, (name, _, _) in enumerate(self.tasks)
        ]
        for index, (name, function, _, threshold, wrappers) in enumerate(self.scorers):
            if not isinstance(function, _native.Builtin):
                self.scorers[index] = name, stand_in("scorer", index, name), False, threshold, wrappers


def _is_bot(task: object) -> TypeGuard[conversation]:
    return type(task).__module__ == "evalstand._conversation"


def tasks_of(declared: Eval) -> list[tuple[str | None, Callable[..., Any], bool]]:
    """Each variant's name, its task, and whether that is async."""
    task, task_is_async = declared.task, is_async(declared.task)
    if _is_bot(task):
        task_is_async, task = is_async(task.bot), task._answer
    return [
        (str(name), functools.partial(task, **keywords), task_is_async)
        for name, keywords in declared.variants.items()
    ] or [(None, task, task_is_async)]


def load(
    declared: Eval,
    host: Host,
    keep_output: Callable[..., None] | None = None,
    *,
    file: str = "",
) -> _native.EvalPlan | Failure:
    """The plan of `declared`, or why its cases could not be loaded. A worker imports `file` to find it."""
    try:
        host.enter_folder()
        with FewCollections():
            loaded = Loaded(declared, host, keep_output)
        if host.cluster is not None:
            loaded.move_to(functools.partial(host.cluster.stand_in, file, declared.name))
        _scorer.EVAL_FILE.set(declared.file)
        return _native.EvalPlan(declared, loaded, host.native)
    except KeyboardInterrupt:
        host.interrupt()
        return "interrupted while its cases were loading", []
    except BaseException as error:
        return host.failure(error)


def _load_cases(declared: Eval, host: Host, *, may_run_again: bool) -> Iterable[Case] | _native.DatasetFile:
    if host.settings.is_at_commit:
        # The engine has the present cases, and the commit's own may not even load.
        return []
    if may_run_again and hasattr(declared.cases, "__next__"):
        # A generator can be read only once.
        declared.cases = list(declared.cases)
    source = declared.cases() if callable(declared.cases) else declared.cases
    if hasattr(source, "__await__"):
        source = host.wait_for(source)
    if hasattr(source, "__aiter__"):
        source = host.wait_for(_gather(source))
    if hasattr(source, "__next__"):
        return _streamed(source)
    cases = source if isinstance(source, Dataset) else Dataset(source, (None, None, None), None)
    return cases._resolve(os.path.dirname(declared.file))


def _streamed(items: Iterator[Any]) -> Iterator[Case]:
    position = 0
    while cases := _native.to_cases(itertools.islice(items, 1000), (None, None, None), position):
        position += len(cases)
        yield from cases


async def _gather(source: Any) -> list[Any]:
    return [case async for case in source]


def _columns(
    columns: dict[str, Callable[[Result], Any]], fields: dict[str, Any], output: Any
) -> dict[str, Any]:
    result = Result._from_export(fields, output)
    cells = {}
    for title, column in columns.items():
        try:
            cells[title] = column(result)
        except Exception as error:
            from evalstand._failure import headline

            cells[title] = f"<{headline(error)}>"
    return cells
