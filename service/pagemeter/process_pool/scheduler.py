"""Shares a number of slots fairly between accounts."""

import asyncio
from collections import Counter, deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Final

# This many more accounts can run at once while one holds every slot. Each spare slot may cost a
# process's memory.
SPARE_SLOTS: Final = 3


class Scheduler:
    """A free slot goes to the waiting account that holds the fewest. Equals take turns.

    An account that is alone may hold all `size` slots, for however long its work takes. So an
    account that holds none does not wait for them: it takes a spare slot, and the operating
    system shares the cores.
    """

    def __init__(self, size: int, spare_slots: int = SPARE_SLOTS) -> None:
        self._size, self._spare_slots = size, spare_slots
        self._held: Counter[int | None] = Counter()
        self._waiting: dict[int | None, deque[asyncio.Event]] = {}

    @asynccontextmanager
    async def slot(self, account_id: int | None) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._waiting.setdefault(account_id, deque()).append(granted)
        self._grant()
        try:
            await granted.wait()
            yield
        finally:
            if granted.is_set():
                self._held[account_id] -= 1
                if not self._held[account_id]:
                    del self._held[account_id]
            else:
                self._waiting[account_id].remove(granted)
                if not self._waiting[account_id]:
                    del self._waiting[account_id]
            self._grant()

    def _grant(self) -> None:
        while self._waiting:
            account_id = min(self._waiting, key=self._held.__getitem__)
            spare_slots = 0 if self._held[account_id] else self._spare_slots
            if self._held.total() >= self._size + spare_slots:
                return
            self._held[account_id] += 1
            queue = self._waiting.pop(account_id)
            queue.popleft().set()
            if queue:
                self._waiting[account_id] = queue  # Now last, and `min` prefers the first.
