"""Parallel execution of independent tasks in a local process pool or on a Dask cluster."""

import logging
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from logging.handlers import BufferingHandler
from pathlib import Path
from threading import Thread
from typing import Any

lazy import distributed
lazy import loky

from lexadapt.base.errors import LexadaptError

type _Submit = Callable[[Callable[[], Any]], Any]

_SINGLE_THREAD_ENV = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CONNECT_TIMEOUT_SECONDS, _MIN_CLUSTER_WORKERS = 10, 4
# A restarted worker repeats all imports, so idle workers outlast a long serial step of the main process.
_IDLE_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Executor:
    """Runs independent tasks in this process, in a process pool or on a Dask cluster. `Executor(nj=1)` is serial."""

    nj: int | None = None  # The number of worker processes. None means one per core, or one per thread of the cluster.
    client: Any = None  # The Dask client that `open_executor` connected, or None to run on this machine.

    def __post_init__(self) -> None:
        if self.nj is not None and self.nj < 1:
            raise LexadaptError(f"`nj` is {self.nj}", "Pass 1 or more.")

    def should_run_in_process(self, task_count: int) -> bool:
        """Return whether `map_tasks` runs `task_count` tasks in this process, where they can report progress."""
        return self.client is None and (self.nj == 1 or task_count < 2)

    def map_tasks[T, R](self, function: Callable[[T], R], tasks: Iterable[T]) -> Iterator[R]:
        """Yield `function(task)` for each task, in order. Tasks are consumed lazily, so memory use is bounded.

        A task may run more than once, if a cluster's worker dies.
        """
        tasks = iter(tasks)
        first_tasks = list(islice(tasks, 2))
        if self.should_run_in_process(len(first_tasks)):
            yield from map(function, chain(first_tasks, tasks))
            return
        backend = _use_cluster(self.client, self.nj) if self.client else _use_process_pool(self.nj)
        with backend as (submit, worker_count):
            submissions = (submit(partial(_call_with_log_capture, function, t)) for t in chain(first_tasks, tasks))
            futures, logged = deque(islice(submissions, 2 * worker_count)), set[str]()
            while futures:
                futures.extend(islice(submissions, 1))
                result, messages = futures.popleft().result()
                for message in messages:
                    if message not in logged:
                        logged.add(message)
                        logging.getLogger("lexadapt").info(message)
                yield result


@contextmanager
def open_executor(nj: int | None, scheduler: str | Path | None = None) -> Iterator[Executor]:
    """Yield an executor for this machine or, if `scheduler` is an address or a scheduler file, for that cluster."""
    with _connect_client(str(scheduler)) if scheduler else nullcontext() as client:
        yield Executor(nj, client)


def _call_with_log_capture[T, R](function: Callable[[T], R], task: T) -> tuple[R, list[str]]:
    """Return the result together with the messages that the worker logs, so that the main process can log them."""
    logger, handler = logging.getLogger("lexadapt"), BufferingHandler(1000)
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        return function(task), [record.getMessage() for record in handler.buffer]
    finally:
        logger.removeHandler(handler)


def _connect_client(scheduler: str) -> Any:
    location = {"scheduler_file" if Path(scheduler).is_file() else "address": scheduler}
    try:
        return distributed.Client(**location, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except ImportError:
        raise LexadaptError("`scheduler` requires Dask", "Run `pip install 'lexadapt[cluster]'`.") from None
    except (OSError, ValueError) as error:
        hint = "Pass the address of a running `dask scheduler`, or its scheduler file."
        raise LexadaptError(f"cannot reach the scheduler {scheduler} ({error})", hint) from None


@contextmanager
def _use_cluster(client: Any, nj: int | None) -> Iterator[tuple[_Submit, int]]:
    try:
        # The workers of a batch queue may not have started yet.
        yield partial(client.submit, pure=False), nj or max(_MIN_CLUSTER_WORKERS, sum(client.nthreads().values()))
    except distributed.KilledWorker:
        raise LexadaptError("every worker that ran one of the tasks died", "Give the workers more memory.") from None


@contextmanager
def _use_process_pool(nj: int | None) -> Iterator[tuple[_Submit, int]]:
    worker_count = nj or loky.cpu_count()
    pool = loky.get_reusable_executor(
        worker_count,
        timeout=_IDLE_TIMEOUT_SECONDS,
        initializer=_start_parent_watchdog,
        initargs=(os.getpid(),),
        env=_SINGLE_THREAD_ENV,
    )
    try:
        yield partial(pool.submit, _call_in_directory, Path.cwd()), worker_count
    except loky.BrokenProcessPool:
        raise LexadaptError("a worker process died, possibly out of memory", "Retry with a lower `nj`.") from None
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise


def _call_in_directory[R](directory: Path, function: Callable[[], R]) -> R:
    """Workers are reused, and the next job may have another working directory."""
    os.chdir(directory)
    return function()


def _start_parent_watchdog(parent_pid: int) -> None:
    """Exit the worker if its parent is killed, so that no orphan holds memory."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(1)
        os._exit(1)

    # On Windows, the direct parent is a launcher process.
    if os.name == "posix":
        Thread(target=watch_parent, daemon=True).start()


def batch_by_size[T](items: Iterable[T], get_size: Callable[[T], float], min_size: float) -> Iterator[list[T]]:
    """Group consecutive items into batches. A batch ends as soon as its total size reaches `min_size`."""
    batch: list[T] = []
    total = 0.0
    for item in items:
        batch.append(item)
        total += get_size(item)
        if total >= min_size:
            yield batch
            batch, total = [], 0.0
    if batch:
        yield batch
