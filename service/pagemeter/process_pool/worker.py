"""One worker process, as its pool sees it.

The pool measures a worker from outside, and kills it at a limit. A resource limit would not cover
its children, and PDFium answers some failed allocations by leaving a picture out of the page.
"""

import asyncio
import pickle
import signal
import socket
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Final, Self

import psutil

from pagemeter.errors import Code, Problem
from pagemeter.process_pool.budget import CPU_BUDGET_EXCEEDED
from pagemeter.process_pool.meter import Meter
from pagemeter.process_pool.protocol import CALL_HEADER, REPLY_HEADER, Call, Failure
from pagemeter.settings import WORKER_BYTES_MAX

# A process can touch about 50 MB of new memory in this time.
POLL_SECONDS: Final = 0.025
# Finding a process's children reads the whole process table, so it is done less often.
CHILDREN_POLL_SECONDS: Final = 0.5
# A cancelled call may finish in this time, which is about what a new worker would cost.
CANCEL_GRACE_SECONDS: Final = 1

_OUT_OF_CPU_TIME: Final = (CPU_BUDGET_EXCEEDED, -signal.SIGPROF)
# A process gets these from its own code. An operator or the kernel's OOM killer sends others.
_FAULTS: Final = {
    -signal.Signals[f"SIG{name}"] for name in ("ABRT", "BUS", "FPE", "ILL", "SEGV", "TRAP")
}


class WorkerFailed(Exception):
    """The worker died, or the call raised something other than a `Problem`."""


class WorkerTimeout(WorkerFailed):
    """The worker stopped making progress, and was killed. No document is blamed for that."""


class WorkerCrashed(WorkerFailed):
    """The worker aborted, faulted or ran out of memory, perhaps because of an earlier call."""

    def __init__(self, if_repeated: Problem) -> None:
        super().__init__(if_repeated.cause)
        self.if_repeated = if_repeated


@dataclass(frozen=True)
class WorkerLimits:
    memory_bytes: int = WORKER_BYTES_MAX
    """Resident memory, with that of its children."""
    stall_seconds: float = 120
    """How long a call may use no CPU at all. A download or a cold disk takes far less."""


@dataclass(eq=False)
class Worker:
    _process: asyncio.subprocess.Process
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _limits: WorkerLimits
    _probe: psutil.Process
    _children: list[psutil.Process] = field(default_factory=list)
    _cpu_seconds: float = 0
    caller: int = 0
    """The task that it served last."""

    @classmethod
    async def spawn(
        cls, env: Mapping[str, str], limits: WorkerLimits, preload: Sequence[str]
    ) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            reader, writer = await asyncio.open_unix_connection(sock=ours)
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "pagemeter.process_pool", str(theirs.fileno())),
                *preload,
                pass_fds=[theirs.fileno()],
                stdin=asyncio.subprocess.DEVNULL,
                # Native libraries print parts of documents in their warnings.
                stdout=asyncio.subprocess.DEVNULL,
                stderr=asyncio.subprocess.DEVNULL,
                env=env,
            )
        return cls(process, reader, writer, limits, psutil.Process(process.pid))

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None and not self._reader.at_eof()

    async def call(self, call: Call, meter: Meter) -> Any:
        """Return the call's result, or raise. A worker that does not answer is killed."""
        began = self._cpu_seconds
        answer = asyncio.create_task(self._exchange(pickle.dumps(call)))
        try:
            await self._supervise(answer, began + call.cpu_seconds)
        except asyncio.CancelledError:
            with suppress(TimeoutError, Problem, WorkerFailed):
                async with asyncio.timeout(CANCEL_GRACE_SECONDS):
                    await self._supervise(answer, began + call.cpu_seconds)
            raise
        finally:
            if is_unanswered := answer.cancel() or answer.result() is None:
                self._measure_cpu()
            meter.cpu_seconds += self._cpu_seconds - began
            if is_unanswered:
                await self.kill()
        if (reply := answer.result()) is None:
            raise self._cause_of_death()
        outcome = pickle.loads(reply)
        if isinstance(outcome, Failure):
            raise WorkerFailed(outcome.summary)
        if isinstance(outcome, Problem):
            raise outcome
        return outcome

    def disconnect(self) -> None:
        self._writer.transport.abort()

    async def kill(self) -> None:
        self.disconnect()
        self._find_children()
        for process in (self._probe, *self._children):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        await self._process.wait()

    async def _exchange(self, request: bytes) -> bytes | None:
        """None means that the process has ended."""
        try:
            self._writer.writelines([CALL_HEADER.pack(len(request)), request])
            del request  # It may hold a large document.
            header = await self._reader.readexactly(REPLY_HEADER.size)
            length, cpu_seconds = REPLY_HEADER.unpack(header)
            self._cpu_seconds = max(self._cpu_seconds, cpu_seconds)
            return await self._reader.readexactly(length)
        except (EOFError, OSError):
            return None

    async def _supervise(self, answer: asyncio.Task[Any], cpu_seconds_max: float) -> None:
        """Wait for the answer, or raise at the first limit that the process passes."""
        progressed_at = searched_at = time.monotonic()
        while not (await asyncio.wait([answer], timeout=POLL_SECONDS))[0]:
            now, cpu_seconds = time.monotonic(), self._cpu_seconds
            if now - searched_at > CHILDREN_POLL_SECONDS:
                searched_at = now
                self._find_children()
            self._measure_cpu()
            if self._memory_bytes() > self._limits.memory_bytes:
                raise WorkerCrashed(_too_costly("memory"))
            if self._cpu_seconds > cpu_seconds_max:
                raise _too_costly("CPU time")
            if self._cpu_seconds > cpu_seconds:
                progressed_at = now
            elif now - progressed_at > self._limits.stall_seconds:
                raise WorkerTimeout(f"no progress in {self._limits.stall_seconds:g} s")

    def _find_children(self) -> None:
        with suppress(psutil.NoSuchProcess):
            self._children = self._probe.children(recursive=True)

    def _memory_bytes(self) -> int:
        total = 0
        for process in (self._probe, *self._children):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_info().rss
        return total

    def _measure_cpu(self) -> None:
        cpu_seconds = 0.0
        # The parent is read first, so that a child which ends meanwhile is not counted twice.
        for process in (self._probe, *self._children):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                cpu_seconds += times.user + times.system
                cpu_seconds += times.children_user + times.children_system
        self._cpu_seconds = max(self._cpu_seconds, cpu_seconds)

    def _cause_of_death(self) -> Exception:
        status = self._process.returncode
        if status in _OUT_OF_CPU_TIME:
            return _too_costly("CPU time")
        cause = f"the worker ended with status {status}"
        if status in _FAULTS:
            return WorkerCrashed(Problem(Code.UNREADABLE_DOCUMENT, cause=cause))
        return WorkerFailed(cause)


def _too_costly(resource: str) -> Problem:
    detail = (
        f"The document needs more {resource} than the server allows. "
        "Print it to a new file, or send its pages as smaller images."
    )
    return Problem(Code.UNREADABLE_DOCUMENT, detail, cause=f"it used too much {resource}")
