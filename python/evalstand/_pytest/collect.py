"""Eval files as pytest's collectors, and their results as its items."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

from evalstand import _failure, _native, _plan, _registry

if TYPE_CHECKING:
    from evalstand._pytest.evals import Evals


def collectors_of(
    file: Path, parent: pytest.Collector, others: Sequence[pytest.Collector], evals: Evals
) -> Sequence[pytest.Collector]:
    """The collectors of a file that is named like an eval file. `others` are pytest's own."""
    if not evals.is_eval_file(file):
        return others
    evals.has_eval_files = True
    kept = [it for it in others if type(it) is not pytest.Module]
    if evals.refusal:
        return kept
    kind = EvalFile if file.suffix == ".py" else YamlFile
    return [*kept, kind.from_parent(parent, path=file, evals=evals)]


class Broken(pytest.Collector.CollectError):
    """An eval that cannot be imported or loaded."""

    def __init__(self, place: str, failure: tuple[str, list[str]]) -> None:
        super().__init__("\n".join([f"{place}: {failure[0]}", *failure[1]]))
        self.problem = [place, *failure]


class EvalFile(pytest.Module):
    """A module, so that its fixtures and its `pytestmark` apply to its evals."""

    def __init__(self, *, evals: Evals, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.evals = evals
        self._has_tests = any(fnmatch(self.path.name, it) for it in self.config.getini("python_files"))

    def _getobj(self) -> ModuleType:
        file = str(self.path)
        self.evals.importer.enter(str(self.path.parent))
        try:
            module: ModuleType = super()._getobj() if self._has_tests else self.evals.importer.module(file)  # type: ignore[no-untyped-call]
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            # Also a skip, which `evalstand run` cannot honour either.
            raise Broken(_failure.place(error, file), _failure.describe(error)) from None
        return module

    def istestfunction(self, obj: object, name: str) -> bool:
        """In an eval file, `test_cases` is a loader, and no test."""
        return self._has_tests and super().istestfunction(obj, name)

    def istestclass(self, obj: object, name: str) -> bool:
        return self._has_tests and super().istestclass(obj, name)

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.evals.loaded_files.add(self.path.resolve())
        with self.evals.hooked(self.path):
            tests = list(super().collect())
        yield from tests
        declared = _registry.declared_in(str(self.path))
        if not declared and not tests:
            self.warn(pytest.PytestCollectionWarning(_registry.note_on_empty(str(self.path))))
        self.evals.declared += declared
        host = self.evals.host_of(str(self.path.parent))
        for each in declared:
            place = f"{_failure.shown(each.file)}:{each.line}"
            eval_node = EvalNode.from_parent(
                self, eval=each.name, place=place, load=lambda it=each: _plan.load(it, host)
            )
            # A file with one plain eval, the usual kind, has its cases directly under it.
            yield from eval_node.children(self) if len(declared) == 1 else [eval_node]


class YamlFile(pytest.File):
    """An eval in YAML."""

    def __init__(self, *, evals: Evals, **keywords: Any) -> None:
        super().__init__(**keywords)
        self.evals = evals

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        self.evals.loaded_files.add(self.path.resolve())
        declared = _native.YamlEval(self.path, self.evals.settings)
        if declared.fault:
            raise Broken(declared.fault[0], (declared.fault[1], []))
        self.evals.declared.append(declared)
        place = _failure.shown(str(self.path))
        node = EvalNode.from_parent(self, eval=declared.name, place=place, load=lambda: declared.plan)
        return node.children(self)


class EvalNode(pytest.Collector):
    """One eval of a file that has several."""

    def __init__(self, *, eval: str, place: str, load: Any, **keywords: Any) -> None:
        super().__init__(name=_selectable(eval), **keywords)
        self._eval, self._place, self._load = eval, place, load

    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        return self.children(self)

    def children(self, parent: pytest.Collector) -> Iterator[pytest.Item | pytest.Collector]:
        evals = _evals_above(parent)
        with evals.hooked(parent.path, self._eval):
            loaded = self._load()
        if evals.is_interrupted:
            raise KeyboardInterrupt
        if not isinstance(loaded, _native.EvalPlan):
            raise Broken(self._place, loaded)
        try:
            runs = evals.settings.runs(loaded)
        except ValueError as error:
            raise Broken(self._place, (str(error), [])) from None
        evals.runs += runs
        parent.extra_keyword_matches.add(self._eval)
        for run in runs:
            if run.variant is None:
                yield from _items(parent, run)
            else:
                yield VariantNode.from_parent(parent, variant=run.variant, run=run)


class VariantNode(pytest.Collector):
    """One variant of an eval."""

    def __init__(self, *, variant: str, run: _native.RunPlan, **keywords: Any) -> None:
        super().__init__(name=_selectable(variant), **keywords)
        self.extra_keyword_matches.add(variant)
        self._run = run

    def collect(self) -> Iterable[pytest.Item]:
        return _items(self, self._run)


def _selectable(name: str) -> str:
    """`name` as part of a node id, which pytest splits at each `::` up to a `[`."""
    return re.sub("::|:$|\\[", lambda it: quote(it[0]), _native.inert(name))


def _evals_above(node: Any) -> Evals:
    evals: Evals = next(it.evals for it in node.listchain() if hasattr(it, "evals"))
    return evals


def _case() -> None:
    """The function of every item. It asks for no fixture, so only automatic ones are set up."""


def _items(parent: pytest.Collector, run: _native.RunPlan) -> Iterator[EvalItem]:
    evals, fixtures = _evals_above(parent), None
    for index, name in enumerate(run.names()):
        shown = _native.inert(name).replace("::", "%3A%3A")
        item = EvalItem.from_parent(parent, name=shown, callobj=_case, fixtureinfo=fixtures)
        item.extra_keyword_matches.add(name)
        if "[" in shown and hasattr(item, "_id"):
            # From pytest 9.2, `--lf` and `--sw` find an item only if its id equals the parsed form.
            item._id = item._id.parse(item.nodeid)
        item.evals, item.run, item.index, fixtures = evals, run, index, item._fixtureinfo
        yield item


class EvalItem(pytest.Function):
    """One result. The first item of a run executes all the selected ones, and each reports its own."""

    evals: Evals
    run: _native.RunPlan
    index: int
    latency: float | None = None
    failure: BaseException | None = None
    """What it raised for its result. Only that failure is the gate's to forgive."""

    @property
    def is_skipped(self) -> bool:
        """Whether a mark will skip it, so that it must not run along with the others."""
        try:
            xfail = None if self.config.getoption("runxfail") else evaluate_xfail_marks(self)
            return evaluate_skip_marks(self) is not None or (xfail is not None and not xfail.run)
        except pytest.fail.Exception:
            # The mark is malformed, which pytest reports when it gets to the item.
            return True

    def runtest(self) -> None:
        status, reason, self.latency, printed = self.evals.outcome_of(self)
        if printed:
            self.add_report_section("call", "stdout", printed)
        if status == "skipped":
            pytest.skip(reason)
        if status in ("failed", "error"):
            outcome = "failed" if status == "failed" else "was not measured"
            self.failure = pytest.fail.Exception(f"{self.run.eval}: {self.name} {outcome}\n{reason}", False)
            raise self.failure

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
