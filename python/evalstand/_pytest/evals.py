"""The evals of one pytest run: executes the selected items, and lets the gate decide the exit code."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import sys
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from evalstand import _failure, _native
from evalstand._eval import Eval
from evalstand._host import Host
from evalstand._importer import Importer
from evalstand._pytest import folders, junit, plugin, xdist
from evalstand._pytest.collect import Broken, EvalItem
from evalstand._run import load_settings
from evalstand._scope import HOOKS

Outcome = tuple[str, str, float | None, str]

_NOT_MEASURED, _INCONCLUSIVE, _INTERRUPTED = 2, 3, 130
_DECIDED_BY_TESTS = (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED)


class Evals:
    """A pytest plugin that is registered once an eval file has been seen."""

    def __init__(self, config: pytest.Config) -> None:
        self.config = config
        self.declared: list[Eval | _native.YamlEval] = []
        self.runs: list[_native.RunPlan] = []
        self.loaded_files: set[Path] = set()
        self.is_interrupted = False
        self.has_eval_files = False
        self._stores = not hasattr(config, "workerinput")
        self._hosts: dict[str, Host] = {}
        self._session: _native.Session | None = None
        self._report: _native.Report | None = None
        self._selected: dict[_native.RunPlan, list[EvalItem]] = {}
        self._outcomes: dict[tuple[_native.RunPlan, int], Outcome | None] = {}
        self._timeout: float | None = None
        self._problems: dict[str, tuple[str, list[str]]] = {}
        self._broken_collectors = 0
        self._own_failures = 0
        self.has_run = False

    @functools.cached_property
    def settings(self) -> _native.Settings:
        given = {name: self.config.getoption(f"--eval-{name}") for name, *_ in plugin.FLAGS}
        given |= {name: [given[name]] for name in ("case", "category") if given[name]}
        overrides = [
            (name, value, f"--eval-{name}")
            for name, values in given.items()
            for value in (values if isinstance(values, list) else [values] if values else [])
        ]
        if self._most_failures:
            overrides.append(("max_failures", self._most_failures, "--maxfail"))
        return load_settings(overrides).sharing_budget(plugin.budget_file(self.config))

    @property
    def _most_failures(self) -> int:
        """After how many failed items pytest stops, or 0."""
        option = self.config.getoption
        stepwise = option("stepwise", False) + option("stepwise_skip", False)
        return int(option("maxfail") or stepwise)

    @functools.cached_property
    def refusal(self) -> str | None:
        """What is wrong with the settings. Raised during collection, it would pass for one file's fault."""
        try:
            _ = self.settings
        except _native.Refusal as refusal:
            return str(refusal)
        return None

    @functools.cached_property
    def importer(self) -> Importer:
        return Importer(self.settings.root)

    def is_eval_file(self, file: Path) -> bool:
        """Whether `evalstand run` would take `file` too. pytest looks at the siblings of a named file."""
        here = self.config.invocation_params.dir
        is_named = any(
            os.path.abspath(here / arg.partition("::")[0]) == str(file) for arg in self.config.args
        )
        if is_named and file.suffix == ".py" and b"def test" in (text := file.read_bytes()):
            return b"evalstand" in text
        return is_named or file.resolve() in folders.found(self.config)[0]

    def host_of(self, folder: str) -> Host:
        if folder not in self._hosts:
            enter_folder = functools.partial(self.importer.enter, folder)
            self._hosts[folder] = Host(self.settings, self._interrupt, enter_folder=enter_folder)
        return self._hosts[folder]

    @functools.cached_property
    def _collecting(self) -> _native.Session:
        """Keeps the model calls of the collection, which must not open the history."""
        return _native.Session(self.settings, False)

    @contextlib.contextmanager
    def hooked(self, file: Path, eval: str | None = None) -> Generator[None]:
        """An import or a case loader may call a model too, which `--eval-cache only` must keep in."""
        serving = self._collecting.serve(str(file), eval)
        HOOKS.install(self.settings)
        try:
            yield
        finally:
            HOOKS.remove()
            del serving

    def _interrupt(self) -> None:
        self.is_interrupted = True
        if self._session is not None:
            self._session.interrupt()

    @property
    def session(self) -> _native.Session:
        if self._session is None:
            try:
                self._session = _native.Session(self.settings, self._stores)
            except _native.HistoryError as error:
                pytest.exit(str(error), _NOT_MEASURED)
        return self._session

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        report = yield
        call = getattr(report, "call", None)
        if call is not None and call.excinfo is not None and isinstance(call.excinfo.value, Broken):
            report.__dict__["evalstand_problem"] = call.excinfo.value.problem
        return report

    def note_collection(self, report: Any) -> None:
        self.note_problem(*report.evalstand_problem)
        self._broken_collectors += 1

    def note_problem(self, place: str, message: str, frames: list[str]) -> None:
        self._problems[place] = message, list(frames)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(self) -> None:
        try:
            _native.check_unique(list(dict.fromkeys(self.declared)))
        except _native.Refusal as refusal:
            raise pytest.UsageError(str(refusal)) from None

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_finish(self) -> None:
        if self.has_eval_files and self.refusal:
            raise pytest.UsageError(self.refusal)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        # One broken eval file does not keep the others from running.
        if session.testsfailed <= self._broken_collectors:
            self.config.option.continue_on_collection_errors = True
        for item in session.items:
            if (
                isinstance(item, EvalItem)
                and not self.config.getoption("collectonly")
                and not item.is_skipped
            ):
                self._selected.setdefault(item.run, []).append(item)
        try:
            if self.runs and not self._problems:
                self.settings.check_picks(self.runs, any(isinstance(it, EvalItem) for it in session.items))
            if self._selected:
                self._prepare()
        except _native.Refusal as refusal:
            raise pytest.UsageError(str(refusal)) from None
        return (yield)

    def _prepare(self) -> None:
        """Says what was left out on purpose, since an eval that only its baseline has must not pass."""
        here = self.config.invocation_params.dir
        runs = {**self._selected, **{run: [] for run in self.runs if run not in self._selected}}
        self.session.receive_events(self._collecting.take_events())
        self.config.add_cleanup(self.session.release)
        self.session.prepare(
            [(run, _indices(items)) for run, items in runs.items()],
            [os.path.abspath(here / arg) for arg in self.config.args if not self._problems],
            list(folders.found(self.config)[0] - self.loaded_files),
            self.config.getoption("keyword") or None,
        )
        for position, items in enumerate(self._selected.values()):
            if what := next(self._only_in_pytest(items[0]), None):
                self.session.note_only_in_pytest(position, what)

    def _only_in_pytest(self, item: EvalItem) -> Generator[str]:
        """What may patch the code of `item` here, and would not under `evalstand run`."""
        asked = [name for mark in item.iter_markers("usefixtures") for name in mark.args]
        for name in [*asked, *(it.argname for it in _own_fixtures(item))]:
            yield f"pytest's fixture `{name}`"
        folders = self.importer.ancestors(str(item.path.parent))
        shared = {os.path.realpath(os.path.join(it, "conftest.py")) for it in folders}
        for added in self.config.pluginmanager.get_plugins():
            if isinstance(added, type(sys)) and _failure.is_own_file(file := vars(added).get("__file__")):
                if os.path.realpath(str(file)) not in shared:
                    yield f"{_failure.shown(str(file))}, which pytest imports,"
                for hook in self.config.pluginmanager.get_hookcallers(added) or ():
                    yield f"the hook `{hook.name}`"

    @pytest.hookimpl(optionalhook=True, tryfirst=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> bool | None:
        """pytest-timeout's limit is for each case, not for the one item in which all of them run."""
        if not isinstance(item, EvalItem):
            return None
        self._timeout = settings.timeout
        return True

    def outcome_of(self, item: EvalItem) -> Outcome:
        """Runs `item` along with all the others of its run that this process is to run."""
        if (item.run, item.index) not in self._outcomes:
            items = (
                self._selected[item.run]
                if self._stores
                else [item, *(it for it in xdist.queued_items(item) if not it.is_skipped)]
            )
            indices = _indices(
                [it for it in items if (it.run, it.index) not in self._outcomes and it.run is item.run]
            )
            outcomes = self.session.execute(list(self._selected).index(item.run), indices, self._timeout)
            self._outcomes.update(
                {(item.run, index): it for index, it in zip(indices, outcomes, strict=True)}
            )
            if self.session.is_interrupted:
                raise KeyboardInterrupt
        not_run = (
            "skipped",
            f"not run: {self.session.stop_reason or 'the verdict was already certain'}",
            None,
            "",
        )
        return self._outcomes[item.run, item.index] or not_run

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, EvalItem):
            report.__dict__["evalstand_events"] = "" if self._stores else self.session.take_events()
            if report.when == "call":
                report.duration = item.latency or 0.0
                raised, own, item.failure = call.excinfo and call.excinfo.value, item.failure, None
                report.__dict__["evalstand_failed"] = own is not None and raised is own
            elif report.when == "teardown":
                self._timeout = None
        return report

    def note_report(self, report: pytest.TestReport) -> None:
        """Takes in the report of an item in an eval file, from this process or from an xdist worker."""
        events = getattr(report, "evalstand_events", None)
        if events:
            self.session.receive_events(events)
        if events is not None and report.when == "call":
            self.has_run = True
            self._own_failures += report.failed and report.__dict__["evalstand_failed"]
        elif report.failed and (report.when == "setup" if events is not None else str(report.when) == "???"):
            reason = "a fixture failed" if events is not None else "an xdist worker crashed"
            self._problems[report.nodeid.partition("::")[0]] = (
                f"{reason}, so some cases were not measured",
                [],
            )

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.type is KeyboardInterrupt:
            self._interrupt()

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not self._stores and self._session is not None:
            # No report has taken these, as in a worker that was given no item.
            self.config.workeroutput["evalstand_events"] = self._session.take_events()  # type: ignore[attr-defined]
        was_stopped = self._session is not None and self._session.is_interrupted
        if not self._stores or not (self.has_run or self._problems or was_stopped):
            return
        if self.config.getoption("collectonly") or session.exitstatus == pytest.ExitCode.USAGE_ERROR:
            if session.exitstatus in _DECIDED_BY_TESTS:
                session.exitstatus = _NOT_MEASURED
            return
        for place, failure in self._problems.items():
            self.session.report_problem(place, failure)
        for stray in folders.found(self.config)[1]:
            self.session.report_skipped(_failure.shown(str(stray)))
        self._report = self.session.finish()
        code = self._report.exit_code
        if code != 0 and self.config.getoption("xmlpath", None):
            junit.add_findings(self.config, self._report.to_dict(), has_failures=self._own_failures > 0)
        if html := self.config.getoption("--eval-html"):
            try:
                self._report.write_html(str(self.config.invocation_params.dir / html))
            except OSError as error:
                print(f"\nerror: {error}", file=sys.stderr)
                code = code if code == _INTERRUPTED else _NOT_MEASURED
        if code in (0, _INCONCLUSIVE) and session.testsfailed > self._own_failures:
            code = pytest.ExitCode.TESTS_FAILED
        # --stepwise, and -x under xdist, report their stop as an interruption.
        was_stopped_by_x = code != 0 and self._most_failures
        if session.exitstatus in _DECIDED_BY_TESTS or code == _INTERRUPTED or was_stopped_by_x:
            session.exitstatus = code

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._report is None:
            return
        writer = self.config.get_terminal_writer()
        terminalreporter.section("evalstand")
        match self.config.getoption("--eval-output"):
            case "markdown":
                terminalreporter.write(self._report.markdown())
            case "json":
                terminalreporter.write_line(json.dumps(self._report.to_dict()))
            case _:
                terminalreporter.write(self._report.text(writer.hasmarkup, writer.fullwidth, True))
                if shared := self._shared_fixtures():
                    terminalreporter.write_line(
                        f"Shared by all the cases of an eval, although function-scoped: {', '.join(shared)}. "
                        "To give each case its own, pass a context manager as evaluate(fixture=...)."
                    )

    def _shared_fixtures(self) -> list[str]:
        """The project's own function-scoped fixtures that were set up once for several results."""
        own = [it for items in self._selected.values() if len(items) > 1 for it in _own_fixtures(items[0])]
        return sorted({f"`{it.argname}`" for it in own if it.scope == "function"})


def _own_fixtures(item: EvalItem) -> list[pytest.FixtureDef[Any]]:
    used = [found[-1] for found in item._fixtureinfo.name2fixturedefs.values() if found]
    return [it for it in used if _failure.is_own(it.func)]


def _indices(items: list[EvalItem]) -> list[int]:
    return list(dict.fromkeys(item.index for item in items))
