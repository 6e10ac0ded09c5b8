"""Settings for the `nids` process. A program that imports nidsline keeps its own."""

import atexit
import ctypes
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3

_tuned = False


def tune() -> None:
    global _tuned
    _tuned = True
    # glibc and Polars hand large arrays back to the system at once, so each batch would fault in its pages.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin, from NumPy's import on
    # Searching the libraries' objects for cycles is a quarter of their import, and most of the exit.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


@contextmanager
def hidden(module: str) -> Iterator[None]:
    """Keep the imports in the block from loading a slow module that they can do without."""
    if not _tuned or module in sys.modules:
        yield
        return
    sys.modules[module] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules[module]


@contextmanager
def deferred(module: str) -> Iterator[None]:
    """Give the imports in the block a stand-in for a slow module, which loads it once it is used."""
    if not _tuned or module in sys.modules:
        yield
        return
    package, _, name = module.rpartition(".")
    places = [(sys.modules, module)] + ([(vars(import_module(package)), name)] if package else [])

    def withdraw() -> None:
        for place, key in places:
            if place.get(key) is stand_in:
                del place[key]

    class StandIn(ModuleType):
        def __getattr__(self, attribute: str) -> object:
            withdraw()
            return getattr(import_module(module), attribute)

    stand_in = StandIn(module)
    for place, key in places:
        place[key] = stand_in
    try:
        yield
    finally:
        withdraw()
