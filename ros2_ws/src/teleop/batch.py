"""One function over many items, on every core. An item that fails, or kills its process, costs only itself."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass
from typing import Any, TypeVar

from tqdm import tqdm

from teleop.errors import TeleopError

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    message: str


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_all(
    function: Callable[[Item], Result], items: Sequence[Item], *, jobs: int | None = None, unit: str = "item"
) -> list[Result | Failure]:
    """Results in the items' order. With more than one job, the function, items and results must pickle."""
    if jobs is not None and jobs < 1:
        raise TeleopError(f"The number of jobs must be at least 1, not {jobs}.")
    jobs = min(jobs or cores(), len(items))
    if jobs > 1:
        finished = _in_workers(function, items, jobs)
    else:
        finished = ((index, _attempt(function, item)) for index, item in enumerate(items))
    results = dict(iter(tqdm(finished, total=len(items), unit=unit, disable=None, leave=False)))
    return [results[index] for index in range(len(items))]


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | Failure:
    try:
        return function(item)
    except (TeleopError, OSError) as error:
        return Failure(str(error))
    except Exception as error:
        return Failure(f"{type(error).__name__}: {error}")


def _in_workers(function: Callable[[Item], Any], items: Sequence[Item], jobs: int) -> Iterator[tuple[int, Any]]:
    """A pool for each worker, since a pool that loses one process gives up all its work."""
    idle = [_new_pool() for _ in range(jobs)]
    running: dict[Future, tuple[int, ProcessPoolExecutor]] = {}
    waiting = list(reversed(range(len(items))))
    try:
        while waiting or running:
            while waiting and idle:
                index, pool = waiting.pop(), idle.pop()
                running[pool.submit(_attempt, function, items[index])] = index, pool
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                index, pool = running.pop(future)
                if isinstance(future.exception(), BrokenProcessPool):
                    pool.shutdown()
                    idle.append(_new_pool())
                    yield index, Failure("its process died, perhaps for lack of memory.")
                else:
                    idle.append(pool)
                    yield index, future.result()
    finally:
        for pool in idle + [pool for _, pool in running.values()]:
            pool.shutdown(cancel_futures=True)


def _new_pool() -> ProcessPoolExecutor:
    context = multiprocessing.get_context("spawn")  # a fork would inherit other libraries' threads and locks
    return ProcessPoolExecutor(1, context, initializer=_end_with_parent)


def _end_with_parent() -> None:
    """A worker whose parent was killed would otherwise wait for work forever."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
