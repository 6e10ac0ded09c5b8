"""Settings for the `nids` process. A program that imports nidsline keeps its own."""

import atexit
import ctypes
import gc
import os
import signal
import sys
from importlib import import_module

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def tune() -> None:
    # glibc and Polars hand large arrays back to the system at once, so each batch would fault in its pages.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 256 << 20)
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or its idle threads spin, from NumPy's import on
    if sys.platform == "darwin":  # torch, XGBoost and scikit-learn each load a libomp, whose threads clash
        os.environ.setdefault("OMP_NUM_THREADS", "1")
    # Searching the libraries' objects for cycles is a quarter of their import, and most of the exit.
    gc.set_threshold(200_000)
    atexit.register(_skip_last_collection)


def let_ctrl_c_end_waits() -> None:
    """Polars' import installs a handler after which a wait for input, or for a process, would resume."""
    import_module("polars")
    signal.siginterrupt(signal.SIGINT, True)


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # torch imports it to train, and it would list its objects as leaks
        gc.freeze()
