"""Takes keys and escape codes out of what pytest shows of evals, on the terminal and in its files."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Callable, Generator, Iterator
from typing import Any

import pytest

from evalstand import _native
from evalstand._pytest.collect import EvalFile, EvalItem, EvalNode, VariantNode, YamlFile
from evalstand._pytest.evals import Evals
from evalstand._pytest.plugin import SUFFIXES

_OURS = (EvalFile, YamlFile, EvalNode, VariantNode, EvalItem)
_LOG_HANDLERS = ("report_handler", "log_cli_handler", "log_file_handler")


class Shown:
    """A plugin that is registered along with `Evals`."""

    def __init__(self, evals: Evals) -> None:
        self._evals = evals

    def _clean(self, text: str) -> str:
        return _native.fit_to_show(text, self._evals._session)

    def _clean_report(self, report: pytest.CollectReport | pytest.TestReport) -> None:
        report.sections[:] = [(title, self._clean(text)) for title, text in report.sections]
        if isinstance(report.longrepr, tuple):
            report.longrepr = (*report.longrepr[:2], self._clean(report.longrepr[2]))
        elif report.longrepr and (clean := self._clean(text := report.longreprtext)) != text:
            report.longrepr = clean

    def _cleaned(self, format: Callable[[logging.LogRecord], str]) -> Callable[[logging.LogRecord], str]:
        # pytest colours the name of the level, which would be spelled out.
        return lambda record: self._clean(re.sub("\x1b\\[[0-9;]*m", "", format(record)))

    @contextlib.contextmanager
    def _cleaning(self, node: object) -> Iterator[None]:
        """Cleans what no report carries: refusals, and the logs of `node` as they are written."""
        logs = self._evals.config.pluginmanager.getplugin("logging-plugin")
        with pytest.MonkeyPatch.context() as patch:
            for name in _LOG_HANDLERS if logs and isinstance(node, _OURS) else ():
                handler = getattr(logs, name)
                patch.setitem(vars(handler), "format", self._cleaned(handler.format))
            try:
                yield
            except pytest.UsageError as error:
                error.args = tuple(self._clean(str(it)) for it in error.args)
                raise

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        with self._cleaning(None):
            return (yield)

    pytest_collection_modifyitems = pytest_runtestloop

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Generator[None, object, object]:
        with self._cleaning(item):
            return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if isinstance(item, EvalItem):
            self._clean_report(report)
        return report

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(
        self, collector: pytest.Collector
    ) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
        with self._cleaning(collector):
            report = yield
        if isinstance(collector, _OURS):
            self._clean_report(report)
        return report

    @pytest.hookimpl(tryfirst=True)
    def pytest_warning_recorded(self, warning_message: Any, when: str, nodeid: str) -> None:
        is_ours = when == "collect" or nodeid.partition("::")[0].endswith(SUFFIXES)
        if is_ours and (clean := self._clean(text := str(warning_message.message))) != text:
            warning_message.message = clean
