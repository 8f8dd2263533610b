"""Runs an eval from a script or a notebook."""

from __future__ import annotations

import functools
import os
import threading

from evalstand import _native, _plan, _registry
from evalstand._host import Host
from evalstand._models import Record, Result

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from typing import Any

    from evalstand._eval import Eval

_REFUSED = 4


class Run(Record):
    """One execution of one eval, with the fields that `--output json` prints. Its `str` is the summary."""

    id: str
    eval: str
    variant: str | None
    status: str
    """`completed` or `incomplete`."""
    total: int
    passed: int
    failed: int
    scored: int
    errors: int
    skipped: int
    pass_rate: float | None
    scorers: dict[str, Record]
    """Each scorer's `mean`, `ci95`, `n`, `errors` and `skipped`."""
    metrics: dict[str, Record]
    """Each metric's `value` and `ci95`."""
    labels: dict[str, Record]
    """Each label's `precision`, `recall`, `f1` and `support`."""
    confusion: Record | None
    """`labels`, `counts` with a row for each expected label, and `errors`."""
    categories: dict[str, Record]
    usage: Record
    comparison: Record | None
    """The comparison with the baseline, if there is one."""
    exit_code: int
    """What `evalstand run` would have exited with."""

    def __init__(self, report: _native.Report, whole: Record, position: int, outputs: dict[Any, Any]) -> None:
        fields = whole.runs[position]
        comparison = next((it for it in whole.comparisons if it.after_run == fields.id), None)
        super().__init__(fields, comparison=comparison, exit_code=report.exit_code, findings=whole.findings)
        self._report, self._position, self._outputs = report, position, outputs

    @property
    def name(self) -> str:
        """The eval's name."""
        return self.eval

    @functools.cached_property
    def results(self) -> list[Result]:
        """Every result, in case order."""
        results = []
        for it in self._report.results(self._position):
            live = {} if it["error"] else self._outputs
            results.append(Result._from_export(it, live.get((it["position"], it["repeat"]), it["output"])))
        return results

    def __repr__(self) -> str:
        return self._report.text(False, 100, False)


def load_settings(overrides: list[tuple[str, Any, str]]) -> _native.Settings:
    """The project's settings. Its `.env` goes into the environment, where the user's own code looks."""
    settings = _native.Settings(overrides)
    os.environ.update(settings.dotenv)
    return settings


class _Execution:
    def __init__(self, declared: Eval, keywords: dict[str, Any], loop: AbstractEventLoop | None) -> None:
        if _registry.importing:
            raise RuntimeError(
                "importing an eval file must run nothing; call .run() under `if __name__ == '__main__':`"
            )
        settings = load_settings([(key, value, key) for key, value in keywords.items() if value is not None])
        self._declared = declared
        self._outputs: list[dict[Any, Any]] = [{} for _ in declared.variants or [None]]
        self.session = _native.Session(settings, True)
        self._host = Host(settings, self.session.interrupt, loop=loop)

    def perform(self) -> Run | list[Run]:
        load = functools.partial(_plan.load, self._declared, self._host, self._keep_output)
        try:
            self.session.run([(self._declared, load)])
        finally:
            report = self.session.finish()
        if self.session.is_interrupted:
            raise KeyboardInterrupt
        whole = Record.nested(report.to_dict())
        if not whole.runs:
            error = _native.Refusal if report.exit_code == _REFUSED else RuntimeError
            raise error(report.text(False, 100, False).strip())
        variants: list[str | None] = [str(name) for name in self._declared.variants]
        # A varied run has only the stored form of its outputs.
        outputs = dict(zip(variants or [None], self._outputs, strict=True))
        runs = [
            Run(report, whole, position, outputs.get(run.variant, {}))
            for position, run in enumerate(whole.runs)
        ]
        return runs if variants or len(runs) > 1 else runs[0]

    def _keep_output(self, key: tuple[int, int, int], output: Any) -> None:
        self._outputs[key[0]][key[1:]] = output


def run(declared: Eval, keywords: dict[str, Any]) -> Run | list[Run]:
    return _Execution(declared, keywords, None).perform()


async def arun(declared: Eval, keywords: dict[str, Any]) -> Run | list[Run]:
    import asyncio
    from concurrent.futures import Future

    execution = _Execution(declared, keywords, asyncio.get_running_loop())
    outcome: Future[Run | list[Run]] = Future()
    outcome.set_running_or_notify_cancel()

    def perform() -> None:
        try:
            outcome.set_result(execution.perform())
        except BaseException as error:
            outcome.set_exception(error)

    # Not the loop's own executor, whose threads the tasks may need.
    threading.Thread(target=perform, name="evalstand-run", daemon=True).start()
    try:
        return await asyncio.wrap_future(outcome)
    except asyncio.CancelledError:
        execution.session.interrupt()
        raise
