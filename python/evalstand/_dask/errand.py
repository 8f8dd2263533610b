"""One call of a task or a scorer on the cluster, as the driver sees it through."""

from __future__ import annotations

import pickle
import time
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, cast

import cloudpickle
from distributed import KilledWorker

from evalstand import _native
from evalstand._dask.project import Place
from evalstand._failure import Described, headline
from evalstand._remote.services import Services
from evalstand._scope import CURRENT

if TYPE_CHECKING:
    from evalstand._dask.cluster import Cluster

_MOST_TRIES = 3
_POLL = 0.1


class _Lost(Exception):
    """A try that ended with no answer. Its message says how."""


class _WorkerLost(_Lost):
    """Any call on that worker may be to blame, or none."""


class Errand:
    """Made on the thread that holds the engine's job."""

    def __init__(self, cluster: Cluster, function: Place, arguments: tuple[Any, ...]) -> None:
        self._job = cast("_native.Job", CURRENT.get())
        self.ticket = self._job.ticket
        self.is_cancelled = False
        self._cluster = cluster
        self._kind = function[2]
        self._job.stop_clock()
        try:
            self._call = function, cloudpickle.dumps(arguments)
        except Exception as error:
            raise Described(
                f"the case cannot be pickled, so it cannot reach a worker: {headline(error)}"
            ) from None

    def run(self) -> Any:
        """What the function returned. A lost try is made again, the last with no other beside it."""
        loss: _Lost | None = None
        for left in reversed(range(_MOST_TRIES)):
            try:
                with self._cluster.turns.take(alone=left == 0 and isinstance(loss, _WorkerLost)):
                    return self._unpacked(*self._try(is_first=loss is None))
            except _Lost as error:
                loss = error
                self._job.stop_clock()
                self._job.start_over()
                self._job.print(f"[{error}]\n")
        raise Described(f"the {self._kind} was tried {_MOST_TRIES} times, and the last time {loss}")

    def _unpacked(self, value: bytes, seconds: float) -> Any:
        self._job.took(seconds)
        try:
            return pickle.loads(value)
        except Exception as error:
            raise Described(
                f"what the {self._kind} returned cannot be unpickled: {headline(error)}"
            ) from None

    def _try(self, *, is_first: bool) -> tuple[bytes, float]:
        while True:
            inbox: SimpleQueue[Any] = SimpleQueue()
            self._check()
            with self._cluster.submitted(inbox, self.ticket) as future:
                try:
                    _, worker, process, has_project = self._next(inbox, future)
                except _WorkerLost:
                    # It had only been waiting there.
                    continue
                if is_first and self._job.withdraw():
                    raise Described("the run has stopped")
                return self._attend(inbox, future, worker, process, has_project)

    def _attend(
        self, inbox: SimpleQueue[Any], future: Any, worker: str, process: str, has_project: bool
    ) -> tuple[bytes, float]:
        place = worker, time.monotonic()
        services = Services(self._job, lambda answer: inbox.put(("answer", answer)))

        def send(message: Any) -> None:
            try:
                self._cluster.send(worker, process, message)
            except OSError:
                raise _WorkerLost(f"its worker {worker} was lost") from None

        try:
            send(("call", None if has_project else self._cluster.project, pickle.dumps(self._call)))
            while True:
                match self._next(inbox, future, place):
                    case "arrived", *_:
                        # Dask has noticed the loss first, and moved the relay.
                        raise _WorkerLost(f"its worker {worker} was lost")
                    case "died", status:
                        raise _Lost(f"its process died ({status})")
                    case "answer", answer:
                        send(("answer", answer))
                    case ("began",):
                        self._job.start_clock()
                    case "asks", request:
                        services.serve(*pickle.loads(request))
                    case "raised", message, frames:
                        raise Described(message, frames)
                    case "returned", value, seconds:
                        return value, seconds
        finally:
            services.close()

    def _next(self, inbox: SimpleQueue[Any], future: Any, place: tuple[str, float] | None = None) -> Any:
        while True:
            self._check()
            try:
                return inbox.get(timeout=_POLL)
            except Empty:
                error = future.exception() if future.status == "error" else None
            if isinstance(error, KilledWorker) or (place and self._cluster.has_lost(*place)):
                raise _WorkerLost(f"its worker {place[0] if place else ''} was lost")
            if error is not None or future.status == "cancelled":
                raise _Lost(f"Dask could not run it ({headline(error) if error else 'cancelled'})")

    def _check(self) -> None:
        if self.is_cancelled or self._cluster.fault:
            raise Described(self._cluster.fault or "cancelled")
