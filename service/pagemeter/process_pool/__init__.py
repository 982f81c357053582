"""Worker processes, which keep parsing, rendering and inference off the event loop."""

from pagemeter.process_pool.pool import Pool, WorkerFailed, WorkerTimeout

__all__ = ["Pool", "WorkerFailed", "WorkerTimeout"]
