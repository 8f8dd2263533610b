"""Puts the gate's findings into pytest's JUnit file, in which every item may have passed."""

from __future__ import annotations

from typing import Any

import pytest


def add_findings(config: pytest.Config, report: dict[str, Any], *, has_failures: bool) -> None:
    """Gives the reports to the JUnit plugin alone, since they are not tests that `--lf` could run."""
    # Failed items explain an exit code, unless a baseline may have had as many.
    if has_failures and not report["comparisons"]:
        return
    verdicts = [it["headline"] for it in report["comparisons"]]
    writers: list[Any] = [it for it in config.pluginmanager.get_plugins() if hasattr(it, "node_reporter")]
    for number, finding in enumerate(report["findings"], 1):
        name, place = f"evalstand::gate {number}", ("evalstand", None, "gate")
        text = "\n".join([finding["message"], *verdicts])
        for writer in writers:
            writer.pytest_runtest_logreport(pytest.TestReport(name, place, {}, "failed", text, "call"))
            writer.pytest_runtest_logreport(pytest.TestReport(name, place, {}, "passed", None, "teardown"))
