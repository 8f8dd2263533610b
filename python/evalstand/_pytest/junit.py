"""Puts the gate's findings into pytest's JUnit file, in which every item may have passed."""

from __future__ import annotations

from typing import Any

import pytest


def add_findings(config: pytest.Config, findings: list[dict[str, Any]]) -> None:
    """Gives the reports to the JUnit plugin alone, since they are not tests that `--lf` could run."""
    writers: list[Any] = [it for it in config.pluginmanager.get_plugins() if hasattr(it, "node_reporter")]
    for number, finding in enumerate(findings, 1):
        name, place = f"evalstand::gate {number}", ("evalstand", None, "gate")
        for writer in writers:
            writer.pytest_runtest_logreport(
                pytest.TestReport(name, place, {}, "failed", finding["message"], "call")
            )
            writer.pytest_runtest_logreport(pytest.TestReport(name, place, {}, "passed", None, "teardown"))
