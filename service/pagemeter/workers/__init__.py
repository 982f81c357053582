"""Worker processes, which keep parsing, rendering and inference off the event loop."""

from pagemeter.workers.pool import Pool, WorkerFailed, WorkerTimeout

__all__ = ["Pool", "WorkerFailed", "WorkerTimeout"]
