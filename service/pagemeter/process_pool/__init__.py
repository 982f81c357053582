"""Worker processes, which keep parsing, rendering and inference off the event loop.

pool         runs calls in processes, and decides who is at fault when one fails
scheduler    shares a pool between accounts
meter        names the account that work is done for, and adds up its CPU time
worker       one process, and the limits on its CPU time and memory
environment  the variables that a process is given
"""

from pagemeter.process_pool.pool import Pool, Turn
from pagemeter.process_pool.worker import WorkerFailed, WorkerTimeout

__all__ = ["Pool", "Turn", "WorkerFailed", "WorkerTimeout"]
