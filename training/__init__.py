"""Generators of pages and lines, and one script for each of our networks. It is not installed."""

import os
from pathlib import Path
from typing import Final

# There is a process for each core. NumPy reads this as it is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

CACHE: Final = Path(__file__).with_name(".cache")
