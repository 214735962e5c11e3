"""Decorators for hot loops.

numba's cache does not notice edits to an `inline` function in another file: delete the callers'
`__pycache__` after one.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Only fused multiply-add: the other fast-math flags assume no NaN, and undo rounding tricks.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract"}}


def kernel(function: Function, **options: Any) -> Function:
    """Compile a hot loop: cached on disk, and free of the GIL so that threads can share it."""
    compiled = numba.njit(nogil=True, **_OPTIONS | options)(function)
    with suppress(RuntimeError):  # neither the install folder nor the user's cache is writable
        compiled.enable_caching()
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a piece of a kernel."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
