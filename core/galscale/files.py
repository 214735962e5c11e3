"""Writing a file so that it is either whole or absent."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path


def sync(path: Path) -> None:
    with path.open("r+b") as written:
        os.fsync(written.fileno())


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch name, with the same suffix, that becomes `path` if the block succeeds."""
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        yield scratch
        sync(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def through_memory(path: Path) -> Iterator[BytesIO]:
    """A buffer that then goes to `path`. HDF5 crashes if the disk fills while it is writing."""
    yield (buffer := BytesIO())
    path.write_bytes(buffer.getbuffer())
