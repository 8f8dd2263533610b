"""The driver's connection to a cluster."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import logging
import pickle
import tempfile
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from queue import SimpleQueue
from typing import Any

import dask.config
import distributed
from distributed.comm import inproc

from evalstand import _native
from evalstand._dask import project, relay
from evalstand._dask.errand import Errand
from evalstand._dask.project import Place

_LOOPBACK = "127.0.0.1"
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"}
_CONNECT_SECONDS = 10
_LONGEST_WITHOUT_WORKERS = 60
_CENSUS_GAP = 0.25


def _for_no_result(function: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
    """Calls `function` so that a connection to the cluster is not taken for a task's call to a server."""
    return contextvars.Context().run(function, *arguments, **keywords)


class _Worker(distributed.Worker):
    """A local cluster would have its HTTP port listen on every address."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **{**keywords, **_NO_DASHBOARD})


class Cluster:
    """Sends calls to the workers, and passes what comes back to the errand that waits for it."""

    def __init__(self, address: str, settings: _native.Settings, halt: Callable[[str], None]) -> None:
        """Raises `Refusal` if the cluster cannot be used."""
        self.fault: str | None = None
        """Why no more calls can be made."""
        self.turns = _Turns()
        self._address, self._halt = address, halt
        self._name = f"evalstand-{uuid.uuid4().hex}"
        self._inboxes: dict[str, SimpleQueue[Any]] = {}
        self._errands: dict[int, Errand] = {}
        self._closing = contextlib.ExitStack()
        self._is_closed = False
        self.project = project.describe(settings, is_copied=not address.startswith("local:"))
        # Whatever Dask logs of a lost worker, the result says in our words.
        logging.getLogger("distributed").setLevel(logging.CRITICAL)
        try:
            self._connect()
        except Exception as error:
            self._closing.close()
            raise _native.Refusal(f"--dask {address}: {error}") from None
        for watch in (self._read, self._count_workers):
            threading.Thread(target=self._guard, args=(watch,), name="evalstand-dask", daemon=True).start()

    def _connect(self) -> None:
        kind, _, count = self._address.partition(":")
        target = self._start_local(int(count)) if kind == "local" else self._address
        try:
            self._client: Any = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except OSError as error:
            raise OSError(f"no scheduler answers ({error}); check the address") from None
        self._closing.callback(self._client.close, _CONNECT_SECONDS)
        self._client.wait_for_workers(1, timeout=_LONGEST_WITHOUT_WORKERS)
        # Source text, since a function of ours could not be unpickled where we are not installed.
        probe = "__import__('evalstand._native')._native.VERSION"
        for worker, release in self._client.run(eval, probe, {}, on_error="return").items():
            if release != _native.VERSION and not isinstance(release, OSError):
                raise ImportError(
                    f"the worker {worker} lacks evalstand-rs {_native.VERSION}; install it there"
                )
        self._census = time.monotonic(), self._client.nthreads()
        self._queue: Any = distributed.Queue(self._name, client=self._client)
        self._closing.callback(self._queue.close)
        self._closing.callback(self._client.run, relay.leave, self._name, on_error="ignore")

    def _start_local(self, processes: int) -> Any:
        """One worker is enough, since each of its threads has a process of its own."""
        # Dask opens HTTP ports even with no dashboard. They then serve nothing.
        routes: dict[str, Any] = {f"distributed.{node}.http.routes": [] for node in ("scheduler", "worker")}
        # Dask would look up the route to a public address, only to name the ends of its queues.
        inproc.global_manager._ip = _LOOPBACK
        folder = self._closing.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        with dask.config.set({**routes, "temporary-directory": folder}):
            cluster = distributed.LocalCluster(
                n_workers=1,
                threads_per_worker=processes,
                processes=False,
                # A scheduler runs the code of whoever connects, so it gets no port.
                protocol="inproc://",
                worker_class=_Worker,
                dashboard_address=None,
                scheduler_kwargs=dict(_NO_DASHBOARD),
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        return self._closing.enter_context(cluster)

    def close(self) -> None:
        self._is_closed = True
        # Every result is in, and workers tidy up by themselves after a driver that has gone.
        with contextlib.suppress(Exception):
            self._closing.close()

    @property
    def threads(self) -> int:
        """How many calls the cluster can make at once."""
        return int(sum(self._census[1].values()))

    def has_lost(self, worker: str, seen_at: float) -> bool:
        counted_at, workers = self._census
        return counted_at > seen_at and worker not in workers

    def stand_in(self, file: str, name: str, kind: str, index: int, title: str | None) -> Callable[..., Any]:
        """A function that has a task or a scorer of the eval `name` called on the cluster."""
        return functools.partial(
            self._call, (project.from_root(file, self.project.root), name, kind, index, title)
        )

    def _call(self, function: Place, *arguments: Any) -> Any:
        errand = Errand(self, function, arguments)
        self._errands[errand.ticket] = errand
        try:
            return errand.run()
        finally:
            del self._errands[errand.ticket]

    def cancel(self, ticket: int) -> None:
        if (errand := self._errands.get(ticket)) is not None:
            errand.is_cancelled = True

    @contextlib.contextmanager
    def submitted(self, inbox: SimpleQueue[Any], ticket: int) -> Iterator[Any]:
        """The future of one relay, whose messages go to `inbox`. Leaving the block ends it."""
        key = f"evalstand-{uuid.uuid4().hex}"
        self._inboxes[key] = inbox
        try:
            future = _for_no_result(
                self._client.submit, relay.attend, self._name, key=key, pure=False, priority=-ticket
            )
            try:
                yield future
            finally:
                future.release()
        finally:
            del self._inboxes[key]

    def send(self, worker: str, process: str, message: Any) -> None:
        """Raises `OSError` if the worker is gone."""
        _for_no_result(self._client.run, relay.deliver, process, pickle.dumps(message), workers=[worker])

    def _guard(self, watch: Callable[[], None]) -> None:
        try:
            watch()
        except Exception as error:
            self._fail(f"the Dask scheduler at {self._address} was lost ({type(error).__name__})")

    def _fail(self, reason: str) -> None:
        if not self._is_closed and self.fault is None:
            self._halt(reason)
            self.fault = reason

    def _read(self) -> None:
        while True:
            key, batch = self._queue.get()
            if (inbox := self._inboxes.get(key)) is not None:
                for message in pickle.loads(batch):
                    inbox.put(message)

    def _count_workers(self) -> None:
        staffed_at = time.monotonic()
        while not self._is_closed:
            self._census = time.monotonic(), self._client.nthreads()
            staffed_at = time.monotonic() if self.threads else staffed_at
            if time.monotonic() - staffed_at > _LONGEST_WITHOUT_WORKERS:
                self._fail(f"the Dask cluster has had no worker for {_LONGEST_WITHOUT_WORKERS} s")
            time.sleep(_CENSUS_GAP)


class _Turns:
    """Lets a call that is suspected of killing workers run with no other beside it."""

    def __init__(self) -> None:
        self._door = threading.Lock()
        self._change = threading.Condition()
        self._running = 0

    @contextlib.contextmanager
    def take(self, *, alone: bool) -> Iterator[None]:
        if alone:
            with self._door:
                with self._change:
                    self._change.wait_for(lambda: self._running == 0)
                yield
            return
        with self._door, self._change:
            self._running += 1
        try:
            yield
        finally:
            with self._change:
                self._running -= 1
                self._change.notify_all()
