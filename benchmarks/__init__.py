"""Benchmarks. One that runs the engine in its own process gives it one thread, as a worker has."""

import os

# NumPy reads these as it is imported. Its idle threads would spin, and count as CPU time.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", OMP_THREAD_LIMIT="1")
