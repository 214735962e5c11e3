"""A long task's state, saved now and then as plain arrays."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from galscale.files import atomic


class Checkpoint:
    """Keeps the newest state of each stage of a task. Without a path it keeps nothing."""

    def __init__(self, path: Path | None = None, interval: float = 2.0) -> None:
        self._path = path
        self._interval = interval
        self._due = time.monotonic() + interval

    def load(self, stage: str) -> dict[str, Any] | None:
        if self._path is None or not (file := Path(f"{self._path}.{stage}.npz")).exists():
            return None
        with np.load(file, allow_pickle=False) as stored:
            return dict(stored)

    def offer(self, stage: str, state: Callable[[], Mapping[str, Any]]) -> None:
        """Save `state()` if a save is due. Saving takes at most a twentieth of the run time."""
        start = time.monotonic()
        if self._path is None or start < self._due:
            return
        with atomic(Path(f"{self._path}.{stage}.npz")) as scratch:
            np.savez(scratch, allow_pickle=False, **state())
        end = time.monotonic()
        self._due = end + (self._interval and max(self._interval, 20 * (end - start)))
