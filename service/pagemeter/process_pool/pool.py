"""A process pool in which a crash or a hang costs one call.

The standard library's pool cannot end one hung call, and one dead worker fails every call.
"""

import asyncio
import os
import pickle
import socket
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final, TypeVar

from pagemeter.errors import Code, Problem
from pagemeter.process_pool.budget import CPU_BUDGET_EXCEEDED
from pagemeter.process_pool.protocol import FRAME_LENGTH, Call, Failure

T = TypeVar("T")


# Libraries read these as they are imported. A process for each core is faster than threads.
WORKER_ENV: Final = {
    "ORT_DISABLE_TELEMETRY": "1",
    "OPENVINO_TELEMETRY_OPTOUT": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Otherwise glibc raises this threshold to 32 MiB, and the heap keeps growing.
    "MALLOC_MMAP_THRESHOLD_": str(8 * 1024 * 1024),
    # Setting that also freezes this one, at a value that would free each line's buffers.
    "MALLOC_TRIM_THRESHOLD_": str(32 * 1024 * 1024),
}


class WorkerFailed(Exception):
    """The worker died, or the call raised something other than a `Problem`."""


class WorkerTimeout(WorkerFailed):
    """The call timed out, and its worker was killed."""


@dataclass
class _Worker:
    process: asyncio.subprocess.Process
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    caller: int = 0
    """The task that it served last."""

    @classmethod
    async def spawn(cls, env: Mapping[str, str]) -> "_Worker":
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "pagemeter.process_pool", str(theirs.fileno())),
                pass_fds=[theirs.fileno()],
                stdin=asyncio.subprocess.DEVNULL,
                # Native libraries print parts of documents in their warnings.
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.DEVNULL,
                env=env,
            )
        return cls(process, reader, writer)

    async def call(self, call: Call) -> Any:
        request = pickle.dumps(call)
        self.writer.writelines([FRAME_LENGTH.pack(len(request)), request])
        (length,) = FRAME_LENGTH.unpack(await self.reader.readexactly(FRAME_LENGTH.size))
        return pickle.loads(await self.reader.readexactly(length))

    async def kill(self) -> None:
        self.writer.transport.abort()
        with suppress(ProcessLookupError):
            self.process.kill()
        await self.process.wait()


class Pool:
    """Runs module-level functions in `size` processes, first come, first served.

    Each process calls `make_state` once, and passes its result to each function, before `args`.
    """

    def __init__(self, size: int, make_state: Callable[[], object] | None = None) -> None:
        self.size, self._make_state = size, make_state
        # A process that opens untrusted files has no use for the database's password.
        self._env = {k: v for k, v in os.environ.items() if not k.startswith(("PAGEMETER_", "PG"))}
        self._env.update(WORKER_ENV)
        self._slots = asyncio.Semaphore(size)
        self._idle: list[_Worker] = []
        self._calls: set[asyncio.Task[Any]] = set()

    async def run(self, function: Callable[..., T], *args: Any, timeout: float) -> T:
        """Return what `function(*args)` returns, or raise the `Problem` that it raises.

        The timeout starts when a worker takes the call. A call that is cancelled after that
        finishes, and its result is discarded, which is cheaper than starting a new worker. A task
        gets the worker that it had last, if that is idle, so that it finds that worker's state.
        """
        await self._slots.acquire()
        request = Call(function, args, timeout, self._make_state)
        call = asyncio.create_task(self._call(request, id(asyncio.current_task())))
        self._calls.add(call)
        call.add_done_callback(self._end_call)
        outcome: T | Exception = await asyncio.shield(call)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    async def close(self) -> None:
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._calls, return_exceptions=True)
        while self._idle:
            await self._idle.pop().kill()

    def _end_call(self, call: asyncio.Task[Any]) -> None:
        self._calls.discard(call)
        self._slots.release()

    async def _call(self, call: Call, caller: int) -> Any:
        worker = await self._take_worker(caller)
        worker.caller = caller
        try:
            async with asyncio.timeout(call.seconds):
                outcome = await worker.call(call)
        except TimeoutError:
            await worker.kill()
            return WorkerTimeout(f"no answer in {call.seconds:g} s")
        except (EOFError, OSError):
            await worker.kill()
            if worker.process.returncode == CPU_BUDGET_EXCEEDED:
                return Problem(Code.UNREADABLE_DOCUMENT, cause="it used up its CPU budget")
            return WorkerFailed(f"the worker ended with status {worker.process.returncode}")
        except asyncio.CancelledError:
            await worker.kill()
            raise
        self._idle.append(worker)
        return WorkerFailed(outcome.summary) if isinstance(outcome, Failure) else outcome

    async def _take_worker(self, caller: int) -> _Worker:
        self._idle.sort(key=lambda worker: worker.caller == caller)
        while self._idle:
            worker = self._idle.pop()
            if worker.process.returncode is None and not worker.reader.at_eof():
                return worker
            await worker.kill()  # It died while idle, which is no document's fault.
        return await _Worker.spawn(self._env)
