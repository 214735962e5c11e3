"""Progress bars on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Advance: TypeAlias = Callable[[str, float], None]
"""Takes what is being done now, and the fraction of it that is finished."""

_SECONDS_BETWEEN_LOG_LINES = 10


def silent(stage: str, fraction: float) -> None:
    """Report progress to nobody."""


@contextmanager
def progress_bar(title: str, shown: bool) -> Iterator[Advance]:
    """A live bar on a terminal or in a notebook; in a log file, a line now and then."""
    if not shown:
        yield silent
        return
    from rich.console import Console

    console = Console(stderr=True, markup=False, highlight=False)
    if not (console.is_terminal or console.is_jupyter):
        yield _log_lines(title, console.print)
        return
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    with progress.Progress(*columns, console=console, transient=True) as bars:
        bar = bars.add_task(title, total=1)
        yield lambda stage, done: bars.update(
            bar, description=f"{title}: {stage}", completed=min(done, 0.999)
        )


def _log_lines(title: str, write: Callable[[str], None]) -> Advance:
    due = 0.0

    def advance(stage: str, fraction: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            write(f"{title}: {stage}, {min(fraction, 1):.0%}")
            due = time.monotonic() + _SECONDS_BETWEEN_LOG_LINES

    return advance
