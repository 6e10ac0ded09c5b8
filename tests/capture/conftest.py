import os

os.environ["NUMBA_BOUNDSCHECK"] = "1"  # an index outside an array raises IndexError, in subprocesses too
