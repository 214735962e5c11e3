"""The one runner for parallel and resumable work."""

import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np
import xarray as xr
from threadpoolctl import threadpool_limits

from galscale.checkpoints import Checkpoint
from galscale.files import atomic
from galscale.progress import Advance, progress_bar, silent


def _digest(name: str) -> bytes:
    return hashlib.sha256(name.encode()).digest()[:8]


@dataclass(frozen=True)
class TaskContext:
    """What a running task is given."""

    name: str = "task"
    seed: int = 0
    threads: int = 1
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    advance: Advance = silent

    def rng(self, *purpose: str | int) -> np.random.Generator:
        """A generator set by the run's seed, the task's name and the purpose, and nothing else.

        Asking for one per step (`rng("round", 3)`) lets a task resume without saving its state.
        """
        keys = [int.from_bytes(_digest(str(part))) for part in (self.name, *purpose)]
        return np.random.default_rng([self.seed, *keys])


Task: TypeAlias = Callable[[TaskContext], xr.Dataset]
"""To run in another process it must be importable: a function, or a `partial` of one."""


def available_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class TaskRunner:
    """Runs named tasks on `jobs` cores. With a folder, finished tasks are never run again."""

    def __init__(
        self, seed: int = 0, jobs: int | None = None, folder: Path | None = None, bars: bool = False
    ) -> None:
        self._seed, self._folder, self._bars = seed, folder, bars
        self._jobs = jobs or available_cores()
        self._pool: Executor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)

    def run(self, tasks: Mapping[str, Task]) -> dict[str, xr.Dataset]:
        """The result of each task, by name."""
        results = {name: stored for name in tasks if (stored := self._stored(name)) is not None}
        waiting = {name: task for name, task in tasks.items() if name not in results}
        if len(waiting) == 1:
            [(name, task)] = waiting.items()
            with progress_bar(name, self._bars) as advance:
                results[name] = _perform(
                    task, name, self._seed, self._stem(name), self._jobs, advance
                )
        elif waiting:
            with progress_bar(f"{len(tasks)} tasks", self._bars) as advance:
                for name, result in self._finish(waiting):
                    results[name] = result
                    advance(name, len(results) / len(tasks))
        return {name: results[name] for name in tasks}

    def _finish(self, tasks: Mapping[str, Task]) -> Iterator[tuple[str, xr.Dataset]]:
        calls = {name: (task, name, self._seed, self._stem(name)) for name, task in tasks.items()}
        if self._jobs == 1:
            return ((name, _perform(*call)) for name, call in calls.items())
        futures = {self._workers().submit(_perform, *call): name for name, call in calls.items()}
        return ((futures[future], future.result()) for future in as_completed(futures))

    def _workers(self) -> Executor:
        """Processes that outlive one `run`, since each takes a second to import what it needs."""
        if self._pool is None:
            from concurrent.futures import ProcessPoolExecutor
            from multiprocessing import get_context

            self._pool = ProcessPoolExecutor(self._jobs, get_context("spawn"), _end_with_parent)
        return self._pool

    def _stem(self, name: str) -> Path | None:
        return self._folder and self._folder / _digest(name).hex()

    def _stored(self, name: str) -> xr.Dataset | None:
        stem = self._stem(name)
        if stem is None or not stem.with_suffix(".nc").exists():
            return None
        return xr.load_dataset(stem.with_suffix(".nc"), engine="h5netcdf")


def _perform(
    task: Task, name: str, seed: int, stem: Path | None, threads: int = 1, advance: Advance = silent
) -> xr.Dataset:
    # BLAS threads would oversubscribe the cores, and make sums depend on how many there are.
    with threadpool_limits(1):
        result = task(TaskContext(name, seed, threads, Checkpoint(stem), advance))
    if stem is not None:
        with atomic(stem.with_suffix(".nc")) as scratch:
            result.to_netcdf(scratch, engine="h5netcdf")
    return result


def _end_with_parent() -> None:
    """Keep a worker from writing on into a run whose owner was killed."""
    import multiprocessing
    import threading

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
