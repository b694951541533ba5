"""Run tasks on threads, on processes or on a Dask cluster.

A task is a plain function of picklable arguments. It writes its own files and returns a summary.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from snowmap.common.progress import Progress, logged
from snowmap.common.summary import log
from snowmap.errors import ConfigError, SnowmapError, missing_extra
from snowmap.incremental.machine import usable_workers

T = TypeVar("T")
_MOST_THREADS = 4


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    steps: int = 1  # of the progress bar
    isolate: bool = False  # needs a process of its own, to be safe or to be quick
    if_killed: Any = None  # the result if it crashes its process; None stops the run


class Runner:
    def __init__(
        self, workers: int | None = None, scheduler: str | None = None, progress: Progress = logged
    ) -> None:
        self.workers, self.progress = workers or usable_workers(), progress
        self._pools: dict[bool, Any] = {}
        self._client = _connect(scheduler) if scheduler else None
        if self._client and not workers:
            self.workers = max(2, sum(self._client.nthreads().values()))

    def close(self, *, interrupted: bool = False) -> None:
        while self._pools:
            processes, pool = self._pools.popitem()
            if processes:
                pool.shutdown(kill_workers=interrupted)
            else:
                pool.shutdown(wait=False, cancel_futures=True)
        if self._client:
            self._client.close(timeout=2)

    def batches(self, items: Sequence[T], most: int) -> list[Sequence[T]]:
        """Even batches of at most this size, and enough of them to keep every worker busy."""
        rounds = -(-len(items) // (max(most, 1) * self.workers))
        number = min(rounds * self.workers, len(items))
        return [
            items[n * len(items) // number : (n + 1) * len(items) // number] for n in range(number)
        ]

    def one(self, label: str, function: Callable[..., T], *arguments: Any) -> T:
        [result] = self.in_order(label, [Task(function, arguments)])
        return result  # type: ignore[no-any-return]

    def in_order(self, label: str, tasks: Sequence[Task]) -> list[Any]:
        results = dict(self.run(label, tasks))
        return [results[number] for number in range(len(tasks))]

    def run(self, label: str, tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        """Each task's number and result, as they finish. Without a label, no progress shows."""
        if not tasks:
            return
        processes, steps = self._needs_processes(tasks), sum(task.steps for task in tasks)
        waiting, running = enumerate(tasks), dict[Future[Any], int]()
        with self.progress(label, steps) if label else nullcontext(lambda _: None) as advance:
            while True:
                for number, task in islice(waiting, 2 * self.workers - len(running)):
                    running[self._submit(task, processes)] = number
                if not running:
                    return
                done = wait(running, timeout=1, return_when=FIRST_COMPLETED).done
                if any(_died(future) for future in done):
                    finished = [(number, self._alone(tasks[number])) for number in running.values()]
                    running.clear()
                else:
                    finished = [(running.pop(future), future.result()) for future in done]
                for number, result in finished:
                    advance(tasks[number].steps)
                    yield number, result

    def _needs_processes(self, tasks: Sequence[Task]) -> bool:
        """Whether to use processes. On threads, only GDAL and NumPy run in parallel."""
        steps = sum(task.steps for task in tasks)
        many_small_files = self.workers > 1 and steps >= max(500, 24 * len(tasks))
        many_cores = min(self.workers, len(tasks)) > _MOST_THREADS
        started = True in self._pools  # once the processes are running, they cost nothing more
        return started or many_small_files or many_cores or any(task.isolate for task in tasks)

    def _submit(self, task: Task, processes: bool) -> Future[Any]:
        call = partial(_call, task.function, task.arguments)
        try:
            return self._pool(processes).submit(call)
        except BrokenExecutor as error:
            future = Future[Any]()
            future.set_exception(error)
            return future

    def _pool(self, processes: bool) -> Executor:
        if self._client:
            return self._client.get_executor(pure=False)  # type: ignore[no-any-return]
        if processes not in self._pools:
            self._pools[processes] = (_processes if processes else ThreadPoolExecutor)(self.workers)
        return self._pools[processes]  # type: ignore[no-any-return]

    def _alone(self, task: Task) -> Any:
        """After a worker's death, run a task by itself to learn whether it was the cause."""
        for _ in range(2):  # the first try may only find the pool broken
            if not _died(future := self._submit(task, True)):
                return future.result()
            if broken := self._pools.pop(True, None):
                broken.shutdown(kill_workers=True)
        if task.if_killed is None:
            raise SnowmapError(
                "A worker died twice on one task, perhaps for lack of memory.\n"
                "Run again with fewer --workers; finished days are kept."
            )
        return task.if_killed


def _call(function: Callable[..., T], arguments: tuple[Any, ...]) -> T:
    # Once glibc has seen a large block freed, it reuses arrays' memory and stops handing it back
    # to the system after each one. That saves a fifth of the time in page faults.
    np.empty(30_000_000, np.uint8)
    return function(*arguments)


def _died(future: Future[Any]) -> bool:
    try:
        error = future.exception()
    except CancelledError:
        raise SnowmapError(
            "The Dask scheduler went away.\nRun again; finished days are kept."
        ) from None
    return isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"


def _processes(workers: int) -> Any:
    # Unlike multiprocessing, loky does not run the user's script again in each worker.
    from loky import ProcessPoolExecutor

    return ProcessPoolExecutor(workers, initializer=_end_with, initargs=(os.getpid(),))


def _end_with(parent: int) -> None:
    import signal

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    if os.name == "posix":
        threading.Thread(target=watch, daemon=True).start()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "cluster") from None
    try:
        client: Any = Client(address, timeout=4, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError):
        raise ConfigError(
            f"No Dask scheduler answers at {address}.\n"
            "Start one with `dask scheduler`, or leave --scheduler out to work on this machine."
        ) from None
    if not client.nthreads():
        log.warning("The scheduler at %s has no workers yet. Tasks will wait for some.", address)
    return client
