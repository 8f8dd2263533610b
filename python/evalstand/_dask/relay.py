"""What runs in a Dask worker: it keeps processes for the user's code, and carries their messages."""

from __future__ import annotations

import contextlib
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import time
import uuid
from queue import Empty, SimpleQueue
from typing import Any

import distributed
import psutil

from evalstand._dask.project import Project

# `-c` puts the working folder first on the path, where a user's file could stand in for one of ours.
_START = "import sys; sys.path[:] = filter(None, sys.path); from evalstand._dask.process import main; main()"
_LAST = ("returned", "raised", "died")
_POLL = 0.1
_EXIT_SECONDS = 2
_LONGEST_IDLE = 120
"""After this many seconds a driver is taken to be gone. One that is not sends its project again."""

_lock = threading.RLock()
_sites: dict[tuple[str, str], _Site] = {}
_processes: dict[str, _Process] = {}


def attend(driver: str) -> None:
    """The Dask task: sees one call through, which the driver sends once it hears that this has begun."""
    worker: Any = distributed.get_worker()
    key = worker.get_current_task()
    with _lock:
        if (driver, worker.address) not in _sites:
            _sites[driver, worker.address] = _Site(driver, worker)
        site = _sites[driver, worker.address]
        process = site.take()
    batch: list[Any] = [("arrived", worker.address, process.name, site.project is not None)]
    try:
        while not batch or batch[-1][0] not in _LAST:
            if batch:
                site.queue.put((key, pickle.dumps(batch)))
            # Dask cannot stop a thread, but marks a task that has timed out or lost its driver.
            if getattr(worker.state.tasks.get(key), "state", None) != "executing":
                return process.end(0)
            batch = process.messages(site)
    except BaseException:
        process.end(0)
        raise
    finally:
        site.give_back(process)
    site.queue.put((key, pickle.dumps(batch)))


def deliver(process: str, message: bytes) -> None:
    """Runs on the worker's event loop, so it must not block."""
    if (found := _processes.get(process)) is not None:
        found.inbox.put(pickle.loads(message))


async def leave(driver: str, dask_worker: Any) -> None:
    """Ends the driver's processes, and removes its project."""
    import asyncio

    if (site := _sites.get((driver, dask_worker.address))) is not None:
        await asyncio.to_thread(site.close)


class _Site:
    """All that one driver has on this worker."""

    def __init__(self, driver: str, worker: Any) -> None:
        self.project: Project | None = None
        self.queue: Any = distributed.Queue(driver, client=distributed.get_client())
        self._key = driver, worker.address
        self._folder = tempfile.TemporaryDirectory(
            prefix="evalstand-", dir=worker.local_directory, ignore_cleanup_errors=True
        )
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._used_at = time.monotonic()
        threading.Thread(target=self._expire, daemon=True).start()

    def take(self) -> _Process:
        self._idle = [it for it in self._idle if it.is_alive]
        process = self._idle.pop() if self._idle else _Process()
        self._busy.add(process)
        return process

    def give_back(self, process: _Process) -> None:
        with _lock:
            self._busy.remove(process)
            self._idle.append(process)
            self._used_at = time.monotonic()

    def settle(self, project: Project | None) -> Project:
        with _lock:
            if self.project is None:
                assert project is not None
                self.project = project.unpacked(os.path.realpath(self._folder.name))
            return self.project

    def close(self) -> None:
        with _lock:
            if _sites.get(self._key) is not self:
                return
            del _sites[self._key]
            idle, busy = list(self._idle), list(self._busy)
        for process in idle:
            process.let_go()
        for process in busy + idle:
            process.end(0 if process in busy else _EXIT_SECONDS)
        self._folder.cleanup()
        self.queue.close()

    def _expire(self) -> None:
        while os.path.isdir(self._folder.name):
            time.sleep(_LONGEST_IDLE / 10)
            with _lock:
                if not self._busy and time.monotonic() - self._used_at > _LONGEST_IDLE:
                    self.close()


class _Process:
    """It starts with its first call. Its inbox holds both the driver's messages and its own."""

    def __init__(self) -> None:
        self.name = uuid.uuid4().hex
        self.inbox: SimpleQueue[Any] = SimpleQueue()
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self._child: subprocess.Popen[bytes] | None = None
        _processes[self.name] = self

    @property
    def is_alive(self) -> bool:
        return self.name in _processes and self._child is not None and self._child.poll() is None

    def messages(self, site: _Site) -> list[Any]:
        """Passes on what the driver has sent, and returns what is for the driver."""
        batch: list[Any] = []
        deadline = time.monotonic() + _POLL
        with contextlib.suppress(Empty):
            while time.monotonic() < deadline and not (batch and batch[-1][0] in _LAST):
                match self.inbox.get(block=not batch, timeout=_POLL):
                    case "call", project, call:
                        if self._child is None:
                            self._start(site.settle(project))
                        self._outbox.put(("call", call))
                    case "answer", answer:
                        self._outbox.put(("answer", answer))
                    case message:
                        batch.append(message)
        return batch

    def let_go(self) -> None:
        """Lets the process end by itself, with the user's exit handlers."""
        self._outbox.put(None)

    def end(self, patience: float) -> None:
        _processes.pop(self.name, None)
        if self._child is not None and self._child.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = psutil.Process(self._child.pid).children(recursive=True)
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._child.wait(patience)
                self._child.kill()
                for member in family:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        member.kill()
            self._child.wait()
        self.let_go()

    def _start(self, project: Project) -> None:
        self._child = child = subprocess.Popen(
            [sys.executable, "-c", _START],
            cwd=os.path.join(project.root, project.working_folder),
            env={**project.variables, **os.environ},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._outbox.put((project.root, project.settings))
        threading.Thread(target=self._write, args=(child.stdin,), daemon=True).start()
        threading.Thread(target=self._read, args=(child.stdout,), daemon=True).start()
        threading.Thread(target=self._mourn, args=(child,), daemon=True).start()

    def _write(self, pipe: Any) -> None:
        with contextlib.suppress(OSError), pipe:
            while (message := self._outbox.get()) is not None:
                pickle.dump(message, pipe)
                pipe.flush()

    def _read(self, pipe: Any) -> None:
        with pipe:
            # Python's start-up can print, as from a sitecustomize module.
            while (line := pipe.readline()) and not line.endswith(b"evalstand\n"):
                pass
            with contextlib.suppress(EOFError, pickle.UnpicklingError):
                while True:
                    self.inbox.put(pickle.load(pipe))

    def _mourn(self, child: subprocess.Popen[bytes]) -> None:
        """Not left to the end of the pipe, which a process that the child forked can keep open."""
        code = child.wait()
        _processes.pop(self.name, None)
        self.inbox.put(("died", f"signal {-code}" if code < 0 else f"exit status {code}"))
        self.let_go()
