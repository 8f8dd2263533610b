"""The ways in which pytest could pass over evals, or end before them, and still exit with 0."""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Generator
from typing import Any, NoReturn

import pytest

from evalstand import _failure, _native
from evalstand._pytest import folders
from evalstand._pytest.collect import EvalItem
from evalstand._pytest.evals import _NOT_MEASURED, Evals


class Endings:
    """A plugin that is registered along with `Evals`."""

    def __init__(self, evals: Evals) -> None:
        self._evals, self._config = evals, evals.config
        self._finished: set[str] = set()
        self._is_live = True
        self._exit: BaseException | None = None
        # Before any eval file is imported, since it may keep the function.
        patch, self._process, self._real_exit = pytest.MonkeyPatch(), os.getpid(), os._exit
        patch.setattr(os, "_exit", self._exit_at_once)
        self._config.add_cleanup(patch.undo)

    def _exit_at_once(self, status: int) -> NoReturn:
        """Nothing outlives this process to say what was lost, so its own exit code must."""
        if not (self._is_live and self._evals.has_eval_files and os.getpid() == self._process):
            self._real_exit(status)
        try:
            if capture := self._config.pluginmanager.getplugin("capturemanager"):
                capture.suspend_global_capture()
            caller = sys._getframe(1)
            place = _native.inert(f"{_failure.shown(caller.f_code.co_filename)}:{caller.f_lineno}")
            message = (
                f"\nerror: {place}: os._exit({status}) ended pytest, so the evals were not measured; "
                "raise an exception there, or use `evalstand run`, which outlives a crash\n"
            )
            os.write(2, message.encode())
        finally:
            self._real_exit(_NOT_MEASURED)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        """Only a mark skips a case. A fixture that does so has failed to set it up."""
        report = yield
        if isinstance(item, EvalItem) and report.when == "setup" and report.skipped and not item.is_skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
            report.outcome = "failed"
            report.longrepr = f"{reason}\nOnly a mark, such as pytest.mark.skipif, leaves an eval out."
            vars(report).pop("wasxfail", None)
        if report.when == "call" or not report.passed:
            self._finished.add(item.nodeid)
        return report

    def pytest_collection_finish(self) -> None:
        """Where no eval is left to make a summary, one that git ignores is still named."""
        if self._evals.has_eval_files:
            return
        for line in filter(None, map(_native.ignored_line, folders.found(self._config)[1])):
            # Not through `warnings.warn`, which `-W error` would turn into a failure.
            kind = pytest.PytestCollectionWarning
            warning = warnings.WarningMessage(kind(line), kind, "evalstand", 0)
            recorded = {"warning_message": warning, "when": "collect", "nodeid": "", "location": None}
            self._config.hook.pytest_warning_recorded.call_historic(kwargs=recorded)

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if isinstance(excinfo.value, pytest.exit.Exception):
            self._exit = excinfo.value

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None, Any, Any]:
        left = [it for it in session.items if isinstance(it, EvalItem) and it.nodeid not in self._finished]
        if self._exit is not None and left and session.exitstatus != _NOT_MEASURED:
            message = "pytest.exit ended the run, so some cases were not measured"
            self._evals.note_problem(
                _failure.shown(str(left[0].path)), message, _failure.describe(self._exit)[1]
            )
            session.exitstatus = _NOT_MEASURED
        self._is_live = False
        return (yield)
