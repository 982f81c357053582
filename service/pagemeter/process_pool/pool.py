"""A process pool that accounts share fairly, and in which a crash or a hang costs one call.

The standard library's pool cannot end one hung call, and one dead worker fails every call.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, Final, TypeVar

from pagemeter.errors import Problem
from pagemeter.process_pool.environment import worker_environment
from pagemeter.process_pool.meter import Meter, current_meter
from pagemeter.process_pool.protocol import Call
from pagemeter.process_pool.scheduler import SPARE_SLOTS, Scheduler
from pagemeter.process_pool.worker import Worker, WorkerCrashed, WorkerFailed, WorkerLimits

T = TypeVar("T")

# Loading the models takes about a second.
START_CPU_SECONDS_MAX: Final = 120
# A turn that lasts this long may last much longer, so a worker is prepared for the next account.
LONG_TURN_SECONDS: Final = 2


@dataclass
class Turn:
    """The use of one worker, for one or more calls."""

    worker: Worker
    _start_worker: Callable[[], Awaitable[Worker]]

    async def run(self, function: Callable[..., T], *args: Any, cpu_seconds: float) -> T:
        """Return what `function(*args)` returns, or raise the `Problem` that it raises.

        A busy machine cannot use up `cpu_seconds`, as it can a timeout. The document is blamed,
        with a 422, for too much CPU time, and for a crash or too much memory if a new worker
        repeats it. Any other failure is ours, and raises `WorkerFailed`.
        """
        call, meter = Call(function, args, cpu_seconds), current_meter()
        result: T
        try:
            result = await self.worker.call(call, meter)
        except WorkerCrashed:
            self.worker = await self._start_worker()
            try:
                result = await self.worker.call(call, meter)
            except WorkerCrashed as crash:
                raise crash.if_repeated from None
        return result


class Pool:
    """Runs module-level functions in `size` processes, and in a few spare ones when it must.

    Each process calls `make_state` once, and passes its result to each function, before `args`.
    `inherit` names the environment variables that it needs beyond the usual ones, and `preload`
    the modules that it imports as it starts, so that its first call need not.
    """

    def __init__(
        self,
        size: int,
        make_state: Callable[[], object] | None = None,
        limits: WorkerLimits | None = None,
        inherit: Collection[str] = (),
        preload: Sequence[str] = (),
    ) -> None:
        self.size, self._make_state, self._limits = size, make_state, limits or WorkerLimits()
        self._env, self._preload = worker_environment(inherit), preload
        self._scheduler = Scheduler(size)
        self._workers: list[Worker] = []
        self._idle: list[Worker] = []
        self._preparing: asyncio.Task[None] | None = None
        self._is_closed = False

    async def start(self) -> None:
        """Start `size` workers and a spare now. Otherwise each starts when it is first needed."""
        self._idle += await asyncio.gather(*(self._start_worker() for _ in range(self.size + 1)))

    def warm_up(self) -> None:
        """Start the first worker in the background, since a call is about to need it."""
        if not self._workers:
            self._prepare_worker()

    async def run(self, function: Callable[..., T], *args: Any, cpu_seconds: float) -> T:
        """Wait for a turn, and make one call in it."""
        async with self.turn() as turn:
            return await turn.run(function, *args, cpu_seconds=cpu_seconds)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[Turn]:
        """A task gets the worker that it had last, if that is idle, and so finds its state."""
        async with self._scheduler.slot(current_meter().account_id):
            turn = Turn(await self._take_worker(), self._start_worker)
            timer = asyncio.get_running_loop().call_later(LONG_TURN_SECONDS, self._prepare_worker)
            try:
                yield turn
            finally:
                timer.cancel()
                await self._release_worker(turn.worker)

    async def run_in_idle_workers(self, function: Callable[..., object], *args: Any) -> None:
        """For quick housekeeping, in one worker at a time. A worker that fails is dropped."""
        for worker in list(self._idle):
            if worker in self._idle:
                self._idle.remove(worker)
                with suppress(Problem, WorkerFailed):
                    await worker.call(Call(function, args, START_CPU_SECONDS_MAX), Meter())
                await self._release_worker(worker)

    async def close(self) -> None:
        self._is_closed = True
        if self._preparing:
            self._preparing.cancel()
        await asyncio.gather(*(worker.kill() for worker in self._workers))
        if self._preparing:
            await asyncio.wait([self._preparing])

    async def _take_worker(self) -> Worker:
        caller = id(asyncio.current_task())
        worker = self._pop_idle(caller)
        if not worker and self._preparing and not self._preparing.done():
            await asyncio.wait([self._preparing])
            worker = self._pop_idle(caller)
        worker = worker or await self._start_worker()
        worker.caller = caller
        return worker

    def _pop_idle(self, caller: int) -> Worker | None:
        # A worker that died while idle is no document's fault.
        self._idle = [worker for worker in self._idle if worker.is_alive]
        self._idle.sort(key=lambda worker: worker.caller == caller)
        return self._idle.pop() if self._idle else None

    async def _release_worker(self, worker: Worker) -> None:
        if worker.is_alive:
            self._idle.append(worker)
        else:
            await worker.kill()
            self._prepare_worker()

    def _prepare_worker(self) -> None:
        """If no worker is idle, start one now, so that the next call need not wait for that."""

        async def prepare() -> None:
            with suppress(WorkerFailed):  # The call that needs a worker will report it.
                self._idle.append(await self._start_worker())

        is_full = sum(worker.is_alive for worker in self._workers) >= self.size + SPARE_SLOTS
        is_preparing = self._preparing and not self._preparing.done()
        if not (self._idle or is_full or is_preparing or self._is_closed):
            self._preparing = asyncio.create_task(prepare())

    async def _start_worker(self) -> Worker:
        worker = await Worker.spawn(self._env, self._limits, self._preload)
        for dead in [known for known in self._workers if not known.is_alive]:
            self._workers.remove(dead)
            dead.disconnect()
        self._workers.append(worker)
        # The start is a call of its own, so that no document is metered or blamed for it.
        call = Call(
            self._make_state or os.getpid, (), START_CPU_SECONDS_MAX, bool(self._make_state)
        )
        try:
            await worker.call(call, Meter())
        except BaseException as error:
            await worker.kill()
            if isinstance(error, Problem | WorkerCrashed):
                raise WorkerFailed(f"the worker could not start: {error}") from None
            raise
        return worker
