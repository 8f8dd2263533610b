"""What every pytest run loads: the flags, and a look at each file's name. The rest waits for an eval file.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from evalstand import _native

if TYPE_CHECKING:
    from evalstand._pytest.evals import Evals

SUFFIXES = ("_eval.py", "_eval.yaml", "_eval.yml")

FLAGS = [it for it in _native.setting_flags() if it[0] not in ("keyword", "max-failures", "dask")]
"""pytest has its own `-k`, `-x` and ways to spread the work."""

_BARE = (
    "concurrency",
    "timeout",
    "threshold",
    "output",
    "html",
    "no-store",
    "no-cache",
    "fail-on-error",
    "allow-dirty",
)
"""The Python evalstand's spellings, which work where no other plugin has them."""

_GATE_FLAGS = ("--eval-threshold", "--eval-baseline", "--eval-require-improvement")
_PICK_FLAGS = ("--eval-case", "--eval-category", "--eval-failed", "--eval-cause")
_EVALS = pytest.StashKey["Evals"]()
_BUDGET_FILE = pytest.StashKey[str]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("evalstand")
    for name, value, text in FLAGS:
        if value:
            group.addoption(f"--eval-{name}", action="append", metavar=value.replace(" ", ""), help=text)
        else:
            group.addoption(f"--eval-{name}", action="store_true", help=text)
    group.addoption(
        "--eval-no-cache", action="append_const", const="none", dest="eval_cache", help="--eval-cache none."
    )
    group.addoption("--eval-fail-on-error", "--eval-allow-dirty", action="store_true", help="Always on.")
    group.addoption("--eval-html", metavar="PATH", help="Also write one HTML file, which opens from disk.")
    group.addoption(
        "--eval-output",
        choices=("terminal", "markdown", "json"),
        default="terminal",
        help="The summary's format.",
    )


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    try:
        yield
    except (SystemExit, pytest.skip.Exception) as error:
        from evalstand import _failure
        from evalstand._pytest.folders import holds_an_eval

        if not holds_an_eval(early_config, early_config.known_args_namespace.file_or_dir or ["."]):
            raise
        message, frames = _failure.describe(error)
        print(
            f"error: a conftest.py stopped pytest before any eval ran: {message}",
            *frames,
            sep="\n",
            file=sys.stderr,
        )
        raise SystemExit(2) from None
    bare = [arg for arg in args if arg.startswith("--") and arg[2:].partition("=")[0] in _BARE]
    if bare:
        unclaimed = set(bare) & set(parser.parse_known_and_unknown_args(args)[1])
        args[:] = [f"--eval-{arg[2:]}" if arg in unclaimed else arg for arg in args]


def budget_file(config: pytest.Config) -> str:
    """Where the collection, the run and xdist's workers add up their spending. Only a budget creates it."""
    given: str | None = getattr(config, "workerinput", {}).get("evalstand_budget_file")
    own = os.path.join(tempfile.gettempdir(), f"evalstand-budget-{os.urandom(16).hex()}")
    return given or config.stash.setdefault(_BUDGET_FILE, own)


def pytest_unconfigure(config: pytest.Config) -> None:
    if _BUDGET_FILE in config.stash:
        with contextlib.suppress(OSError):
            os.remove(config.stash[_BUDGET_FILE])


def evals_of(config: pytest.Config) -> Evals:
    """The rest of the plugin, which is registered when it is first needed."""
    if _EVALS not in config.stash:
        from evalstand._pytest.endings import Endings
        from evalstand._pytest.evals import Evals
        from evalstand._pytest.shown import Shown

        evals = config.stash[_EVALS] = Evals(config)
        for name, plugin in {"evals": evals, "endings": Endings(evals), "shown": Shown(evals)}.items():
            config.pluginmanager.register(plugin, f"evalstand-{name}")
    return config.stash[_EVALS]


@pytest.hookimpl(wrapper=True)
def pytest_collect_file(
    file_path: Path, parent: pytest.Collector
) -> Generator[None, Sequence[pytest.Collector], Sequence[pytest.Collector]]:
    collectors = yield
    if not file_path.name.endswith(SUFFIXES):
        return collectors
    from evalstand._pytest.collect import collectors_of

    return collectors_of(file_path, parent, collectors, evals_of(parent.config))


@pytest.hookimpl(wrapper=True)
def pytest_ignore_collect(
    collection_path: Path, config: pytest.Config
) -> Generator[None, bool | None, bool | None]:
    """`evalstand run` finds the evals in `build` and `dist`, and nobody asked pytest to skip those."""
    is_ignored = yield
    names = config.getini("norecursedirs") if is_ignored and collection_path.name in ("build", "dist") else ()
    # Only pytest's own default has `{arch}` in it.
    if "{arch}" not in names or collection_path.name not in names:
        return is_ignored
    from evalstand._pytest.folders import stays_shut

    return stays_shut(collection_path, config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """A folder whose `conftest.py` fails or skips it takes its evals with it."""
    try:
        report = yield
    except SystemExit as error:
        if problem := _lost_folder(collector, error):
            return problem
        raise
    call = vars(report).get("call")
    return (call and call.excinfo and _lost_folder(collector, call.excinfo.value)) or report


def _lost_folder(collector: pytest.Collector, error: BaseException) -> pytest.CollectReport | None:
    if not isinstance(collector, pytest.Directory):
        return None
    from evalstand._pytest import folders

    if not folders.leads_to_an_eval(collector.path, collector.config):
        return None
    evals_of(collector.config).has_eval_files = True
    return folders.problem_of(collector, error)


class _Controller:
    """The process that stores and gates. Under xdist it learns of evals only from reports."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._collecting: set[Any] = set()

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["evalstand_queue_is_final"] = self._config.getoption("dist") != "worksteal"
        node.workerinput["evalstand_budget_file"] = budget_file(self._config)
        self._collecting.add(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, node: Any) -> None:
        self._collecting.discard(node)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any, error: object) -> None:
        """A worker that dies before it has items leaves no report."""
        if events := getattr(node, "workeroutput", {}).pop("evalstand_events", None):
            evals_of(self._config).session.receive_events(events)
        if error and node in self._collecting:
            from evalstand._pytest.folders import holds_an_eval

            if holds_an_eval(self._config, self._config.args):
                message = "a worker crashed while it collected; `evalstand run` names the file"
                evals_of(self._config).note_problem("xdist", message, [])

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if hasattr(report, "evalstand_problem"):
            evals_of(self._config).note_collection(report)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.nodeid.partition("::")[0].endswith(SUFFIXES):
            evals_of(self._config).note_report(report)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        """A gate or a pick that was asked for on the command line, and met no eval, must not pass."""
        config = self._config
        flags = _GATE_FLAGS + _PICK_FLAGS
        asked = [it for it in map(str, config.invocation_params.args) if it.startswith(flags)]
        has_run = _EVALS in config.stash and config.stash[_EVALS].has_run
        if asked and not has_run and session.exitstatus == 0 and not config.getoption("collectonly"):
            print(
                f"\nerror: {asked[0]} was given, but no eval ran; name the folder of the evals",
                file=sys.stderr,
            )
            session.exitstatus = pytest.ExitCode.USAGE_ERROR


def pytest_configure(config: pytest.Config) -> None:
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Controller(config), "evalstand-controller")
