"""Declares evals."""

from __future__ import annotations

from evalstand import _registry, _scorer

TYPE_CHECKING = False
if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Iterable, Mapping
    from typing import Any

    from evalstand._models import Case, Result
    from evalstand._run import Run
    from evalstand.metrics import Metric

    Cases = Iterable[Case | dict[str, Any]] | Callable[[], Any] | str | os.PathLike[str]


class Gate:
    """The rules that an eval's runs are held to. A flag replaces the rule of its name."""

    def __init__(
        self,
        *,
        threshold: float | Mapping[str, float] | None = None,
        scorers: Mapping[str, float] | None = None,
        categories: Mapping[str, float] | None = None,
        metrics: Mapping[str, float] | None = None,
        pass_rate: float | None = None,
        baseline: str | os.PathLike[str] | None = None,
        tolerance: float | None = None,
        require_improvement: bool = False,
        allow_inconclusive: bool = False,
        allow_failed_calls: bool = False,
        max_error_rate: float | None = None,
        max_cost: float | None = None,
        max_p95_latency: float | None = None,
    ) -> None:
        """
        Args:
            threshold: The lowest mean, from 0 to 1, of each scorer.
            scorers: The lowest mean of a scorer, by its name.
            categories: The lowest mean of each scorer within a category, by its name or `"*"`.
            metrics: The lowest value of a metric: `accuracy`, `macro_f1`, `weighted_f1` or `mcc`.
            pass_rate: The lowest pass rate.
            baseline: A baseline file, relative to the eval file; a run; `last`; or `variant:NAME`.
            tolerance: The largest drop from the baseline that is not a regression.
            require_improvement: Whether only a significant gain passes.
            allow_inconclusive: Whether a drop that could be noise passes.
            allow_failed_calls: Whether a result counts though its task's last model call failed.
            max_error_rate: The share of results that may be errors.
            max_cost: The most that a run may cost, in dollars.
            max_p95_latency: The highest 95th percentile of the task's latency, in seconds.
        """
        by_scorer = threshold if threshold is not None and hasattr(threshold, "keys") else None
        self.threshold = threshold if by_scorer is None else None
        self.scorers = {**(by_scorer or {}), **(scorers or {})}  # type: ignore[dict-item]
        self.categories = dict(categories or {})
        self.metrics = dict(metrics or {})
        self.pass_rate = pass_rate
        self.baseline = baseline
        self.tolerance = tolerance
        self.require_improvement = require_improvement
        self.allow_inconclusive = allow_inconclusive
        self.allow_failed_calls = allow_failed_calls
        self.max_error_rate = max_error_rate
        self.max_cost = max_cost
        self.max_p95_latency = max_p95_latency


class Eval:
    """Cases, a task and scorers under a unique name. `evaluate()` makes one."""

    name: str
    cases: Any
    task: Callable[..., Any]
    scorers: list[Callable[..., Any]]
    fixture: Callable[..., Any] | None
    metrics: list[Metric]
    repeat: int
    columns: dict[str, Callable[[Result], Any]]
    variants: dict[str, Mapping[str, Any]]
    gate: Gate
    metadata: dict[str, Any]
    file: str
    line: int

    def __repr__(self) -> str:
        return f"<Eval {self.name!r} at {self.file}:{self.line}>"

    def run(self, **settings: Any) -> Run | list[Run]:
        """Runs the eval and returns its run or, if it has variants, the run of each.

        `settings` are named as the flags are: `concurrency=4`, `no_store=True`.
        """
        from evalstand._run import run

        return run(self, settings)

    async def arun(self, **settings: Any) -> Run | list[Run]:
        """Like `run`, with async tasks and scorers on the caller's own event loop."""
        from evalstand._run import arun

        return await arun(self, settings)


def _listed_metrics(name: str, metrics: Any) -> list[Metric]:
    if metrics == ():
        return []
    from evalstand.metrics import Metric

    listed = list(metrics) if hasattr(metrics, "__iter__") else None
    if listed is None or not all(isinstance(it, Metric) for it in listed):
        raise TypeError(
            f"the metrics of `{name}` must be a list from evalstand.metrics, as in metrics=[classification]"
        )
    return listed


def evaluate(
    *,
    name: str,
    cases: Cases,
    task: Callable[..., Any],
    scorers: Iterable[Callable[..., Any]] = (),
    fixture: Callable[..., Any] | None = None,
    metrics: Iterable[Metric] = (),
    repeat: int = 1,
    columns: Mapping[str, Callable[[Result], Any]] | None = None,
    variants: Mapping[str, Mapping[str, Any]] | None = None,
    gate: Gate | None = None,
    metadata: Mapping[str, Any] | None = None,
    filepath: str = "",
) -> Eval:
    """Declares an eval. Nothing is loaded or run until it is selected.

    Args:
        name: The eval's key in history.
        cases: `Case`s or dicts, a dataset file's path, or a sync or async function that returns one of those.
        task: The function under test, sync or async. It takes a case's input, and may declare `fixture`.
        scorers: Each takes what it declares of output, expected, case, input, metadata, trace and fixture.
            A case may add its own.
        fixture: Makes a context manager, sync or async, for each result. It may take the case.
        metrics: Figures of each whole run, from `evalstand.metrics`. An eval with one needs no scorer.
        repeat: How many results each case gets, each with its own outcome.
        columns: Functions of a result, by the title of their column.
        variants: Keyword arguments for the task, by the name of the variant that gets them.
        gate: The rules that decide the exit code.
        metadata: Stored with each run, and shown in history.
        filepath: The file to record, instead of the calling one.
    """
    if not isinstance(name, str) or not name.strip():
        raise ValueError("an eval needs a name, which is its key in history")
    if not callable(task):
        raise TypeError(f"the task of `{name}` must be a function, but is {type(task).__name__}")
    if callable(scorers) or isinstance(scorers, str):
        raise TypeError(f"the scorers of `{name}` must be a list, as in scorers=[exact]")
    if type(repeat) is not int or not 1 <= repeat <= 100_000:
        raise ValueError(f"the repeat of `{name}` must be a whole number from 1 to 100000, not {repeat!r}")
    if gate is not None and not isinstance(gate, Gate):
        raise TypeError(f"the gate of `{name}` must be a Gate, but is {type(gate).__name__}")
    if variants is not None and not (
        hasattr(variants, "values") and all(hasattr(it, "keys") for it in variants.values())
    ):
        raise TypeError(f"the variants of `{name}` must be dicts by name, as in {{'v1': {{'prompt': A}}}}")
    declared = Eval()
    declared.name, declared.cases, declared.task, declared.repeat = name, cases, task, repeat
    declared.scorers = list(scorers)
    declared.metrics = _listed_metrics(name, metrics)
    for function in declared.scorers:
        _scorer.plan(function)
        if fixture is None:
            _scorer.refuse_if_it_needs_a_fixture(function)
    declared.fixture = fixture
    if fixture is not None:
        from evalstand import _fixture

        _fixture.check(name, fixture)
    declared.columns, declared.variants = dict(columns or {}), dict(variants or {})
    declared.gate, declared.metadata = gate or Gate(), dict(metadata or {})
    declared.file, declared.line = _registry.register(declared)
    declared.file = filepath or declared.file
    return declared
