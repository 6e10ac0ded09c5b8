"""Compiling with Numba. It checks no index unless NUMBA_BOUNDSCHECK=1, so the code checks every length."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

type Struct = Any  # an element of a structured array, whose fields compiled code reads as attributes

OPTIONS: dict[str, Any] = {"error_model": "numpy"}  # no check for division by zero
SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
BUILD = hashlib.sha256(SOURCES + repr(numba.config.BOUNDSCHECK).encode()).hexdigest()[:12]  # type: ignore[attr-defined]


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """A loop that Python calls. It is compiled at its first call, and cached on disk."""
    # Numba finds its cache by this name, and would overlook a change to another file or to bounds checking.
    function.__qualname__ += f"_{BUILD}"
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, **OPTIONS)(function))
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        return cast(Function, numba.njit(nogil=True, **OPTIONS)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of a compiled loop."""
    return register_jitable(forceinline=True, **OPTIONS)(function)
