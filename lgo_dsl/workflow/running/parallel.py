"""Tasks on this process, on more processes, or on a Dask cluster.

Each worker has a thread here that takes the next task from one queue and waits for its result.
A worker imports this module before anything else, so it loads nothing slow.
"""

import multiprocessing
import os
import signal
import threading
import warnings
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Protocol
from uuid import uuid4

import cloudpickle

from lgo_dsl import __version__
from lgo_dsl.errors import InputError
from lgo_dsl.workflow.running.environment import heal_cache, share_devices

WORTH_A_PROCESS = 3.0  # seconds of searching, about what a new process takes to start
LOOK = 0.2  # seconds between looks at an interrupt
CONNECTING = 10  # seconds

_jobs: dict[str, "Performer"] = {}  # in a worker: the job that it was last sent


class Performer(Protocol):
    def perform(self, task: Any, seconds: float, halt: threading.Event) -> str: ...


@dataclass(frozen=True)
class Workers:
    jobs: int | None = 1  # processes, this one among them; None is every core, where that pays
    cluster: str | None = None  # a Dask scheduler's address
    halt: threading.Event = field(default_factory=threading.Event)  # set to stop early


def perform_all(
    job: Performer,
    tasks: Sequence[Hashable],
    workers: Workers,
    seconds: Callable[[Any, int], float],
    done: Callable[[Any, str], Sequence[Hashable]],
) -> None:
    """`seconds` gives a task's time, from how many run at once.

    `done` gives the tasks that were waiting for that result. Any thread may call it.
    """
    queue = _Queue(tasks, workers.halt, seconds, done)
    try:
        if workers.cluster:
            _on_cluster(queue, job, workers.cluster)
        else:
            _on_processes(queue, job, workers.jobs)
    finally:
        queue.close()
    if queue.errors:
        raise queue.errors[0]


class _Queue:
    def __init__(
        self,
        tasks: Sequence[Hashable],
        halt: threading.Event,
        seconds: Callable[[Any, int], float],
        done: Callable[[Any, str], Sequence[Hashable]],
    ) -> None:
        self.waiting, self.halt, self.errors = deque(tasks), halt, list[Exception]()
        self.workers, self._unfinished, self._closed = 0, len(tasks), False
        self._seconds, self._done, self._changed = seconds, done, threading.Condition()

    def is_over(self, within: float = 0) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._closed or not self._unfinished, within) or (
                self.halt.is_set()
            )

    def close(self) -> None:
        with self._changed:
            self._closed = True

    def serve(self, perform: Callable[[Any, float], str]) -> None:
        """Until no task is left. One whose worker is lost goes back, to be taken by another."""
        while not self.is_over(0 if self.waiting else LOOK):
            with self._changed:
                if not self.waiting:
                    continue
                seconds = self._seconds(task := self.waiting.popleft(), self.workers)
            try:
                result = perform(task, seconds)
                with self._changed:
                    if not self._closed and not self.errors:
                        self.waiting += (freed := self._done(task, result))
                        self._unfinished += len(freed)
                    self._unfinished -= 1
                    self._changed.notify_all()
            except BrokenExecutor:
                self.workers -= 1
                self.waiting.appendleft(task)
                return
            except Exception as error:
                if not self._closed:
                    self.errors.append(error)
                    self.halt.set()


def _on_processes(queue: _Queue, job: Performer, jobs: int | None) -> None:
    from joblib import cpu_count  # It knows a container's quota.

    others = min(jobs or cpu_count(), len(queue.waiting)) - 1
    lifeline, held = multiprocessing.Pipe(duplex=False)
    key, context = uuid4().hex, multiprocessing.get_context("spawn")  # A fork of JAX hangs.

    def hire() -> None:
        if not queue.is_over(0 if jobs else WORTH_A_PROCESS) and (jobs or len(queue.waiting) > 1):
            payload = _packed(job)
            for _ in range(others):
                _in_thread(work, payload)

    def work(payload: bytes) -> None:
        # A pool of its own for each, as one lost process breaks its whole pool.
        pool = ProcessPoolExecutor(1, context, _live_while, (lifeline,))
        with suppress(BrokenExecutor, RuntimeError), pool:
            pool.submit(_receive, key, payload).result()
            queue.workers += 1
            queue.serve(partial(_submit, pool, key, None))

    with held:
        if others > 0:
            _in_thread(hire)
        queue.workers += 1
        queue.serve(lambda task, seconds: job.perform(task, seconds, queue.halt))


def _on_cluster(queue: _Queue, job: Performer, address: str) -> None:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--cluster needs Dask; install it with: pip install ".[cluster]"'
        ) from None
    try:
        client = Client(address, timeout=CONNECTING, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        key, executor, threads = uuid4().hex, client.get_executor(pure=False), 0
        # The scheduler keeps a task's argument, where scattered data would go with a lost worker.
        with warnings.catch_warnings(action="ignore"):  # of its size
            payload = client.submit(bytes, _packed(job), pure=False)
        while not queue.is_over(LOOK):
            if client.status != "running":
                raise InputError(f"the scheduler at {address} was lost; go on with --resume")
            queue.workers = len(client.nthreads())  # They may come and go, as under Slurm.
            for _ in range(threads, min(queue.workers, threads + len(queue.waiting))):
                _in_thread(queue.serve, partial(_on_worker, address, executor, key, payload))
                threads += 1
        queue.close()


def _on_worker(address: str, *arguments: Any) -> str:
    try:
        return _submit(*arguments)
    except InputError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(
            f"the cluster at {address} failed ({cause}); go on with --resume"
        ) from None


def _in_thread(function: Callable[..., None], *arguments: Any) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _submit(executor: Executor, key: str, payload: Any, task: Any, seconds: float) -> str:
    return executor.submit(_perform, key, payload, task, seconds).result()


def _packed(job: Performer) -> bytes:
    return f"{__version__}\n".encode() + cloudpickle.dumps(job)


def _receive(key: str, payload: bytes) -> None:
    version, _, pickled = payload.partition(b"\n")
    if version.decode() != __version__:
        raise InputError(f"a worker has lgo-dsl {__version__}, and this is {version.decode()}")
    share_devices()
    _jobs.clear()
    _jobs[key] = cloudpickle.loads(pickled)  # It comes from the user's own process, not a file.


def _perform(key: str, payload: bytes, task: Any, seconds: float) -> str:
    if key not in _jobs:
        _receive(key, payload)
    return _jobs[key].perform(task, seconds, threading.Event())


def _live_while(lifeline: Connection) -> None:
    """A worker ends when its parent is done with it or dies, and leaves interrupts to that."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    heal_cache()
    _in_thread(watch)
