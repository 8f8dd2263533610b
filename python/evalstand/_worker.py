"""The child process of `evalstand run`: imports the eval files and serves the engine."""

from __future__ import annotations

import atexit
import functools
import os
import sys

from evalstand import _native, _plan, _registry
from evalstand._collector import FewCollections
from evalstand._host import Host
from evalstand._importer import Importer
from evalstand._scope import HOOKS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from evalstand._dask.cluster import Cluster


def main() -> None:
    try:
        worker = _native.Worker()
    except (OSError, KeyboardInterrupt):
        # The command ended before it had anything to ask.
        return
    settings = worker.settings
    give_up_standard_streams(keep_input=settings.pdb)
    if log := os.environ.pop("EVALSTAND_WRITE_LOG", None):
        from evalstand._writes import note_in

        note_in(log)
    try:
        cluster = _connect(worker, worker.dask) if worker.dask else None
    except _native.Refusal as refusal:
        return worker.refuse(str(refusal))
    # Linux's /sys holds figures that never stay the same.
    sys.addaudithook(worker.file_hook([os.path.dirname(os.__file__), os.path.dirname(__file__), "/sys"]))
    # Before any import, so that a logging handler made there prints into results too.
    HOOKS.install(settings)
    importer, hosts, evals = Importer(settings.root), dict[str, Host](), []
    for file in worker.files:
        folder = os.path.dirname(file)
        if folder not in hosts:
            hosts[folder] = Host(
                settings,
                worker.interrupt,
                enter_folder=functools.partial(importer.enter, folder),
                cluster=cluster,
            )
        worker.importing(file)
        try:
            with FewCollections():
                declared = [] if worker.is_stopped else importer.evals_in(file)
        except KeyboardInterrupt:
            worker.interrupt()
        except BaseException as error:
            from evalstand._failure import place

            worker.report_problem(place(error, file), hosts[folder].failure(error))
        else:
            load = functools.partial(_plan.load, host=hosts[folder], file=file)
            evals += [(it, functools.partial(load, it)) for it in declared]
            if not declared and not worker.is_stopped:
                worker.note(_registry.note_on_empty(file))
    worker.importing(None)
    try:
        worker.perform(evals)
    finally:
        if cluster is not None:
            cluster.close()
        if any(host.has_abandoned_work for host in hosts.values()):
            _exit_without_waiting()


def _connect(worker: _native.Worker, address: str) -> Cluster:
    try:
        from evalstand._dask.cluster import Cluster
    except ImportError as error:
        raise _native.Refusal(
            f"--dask needs Dask, which cannot be imported ({error}); run: pip install 'evalstand-rs[dask]'"
        ) from None
    return Cluster(address, worker.settings, worker.halt)


def give_up_standard_streams(*, keep_input: bool) -> None:
    """The worker has its own copies. What the user's code writes outside a result goes to standard error."""
    os.dup2(2, 1)
    for stream in (sys.stdout, sys.stderr):
        # The command reads and writes UTF-8, which a pipe on Windows does not get by default.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    sys.argv[:] = ["evalstand"]
    if not keep_input:
        if sys.platform != "win32":
            import _signal  # type: ignore[import-not-found, unused-ignore]

            # Outside the terminal's process group, a password prompt must fail, or it would hang unseen.
            for number in (_signal.SIGTTIN, _signal.SIGTTOU):
                _signal.signal(number, _signal.SIG_IGN)
        with open(os.devnull) as nothing:
            os.dup2(nothing.fileno(), 0)


def _exit_without_waiting() -> None:
    """Python would wait for the threads that an abandoned task started."""
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
