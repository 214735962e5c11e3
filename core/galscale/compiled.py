"""Decorators for hot loops.

numba's cache does not notice edits to an `inline` function in another file: delete the callers'
`__pycache__` after one.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Only fused multiply-add: the other fast-math flags assume no NaN, and undo rounding tricks.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function) -> Function:
    """Compile a hot loop: cached on disk, and free of the GIL so that threads can share it."""
    return cast(Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a piece of a kernel."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
