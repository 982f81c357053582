"""Limits on the load of one process. A request over a limit gets a 503 before any charge."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Final, Self

from pagemeter.errors import Code, Problem
from pagemeter.process_pool.meter import current_meter

RETRY_SECONDS: Final = 5


@dataclass
class Capacity:
    """An account may use at most half of what the others leave, so there is always room for more.

    One account can take half, a second half of the rest, and so on. Network switches share their
    buffers by this rule, which is known as a dynamic threshold.
    """

    limit: int
    unit: str
    held: Counter[int | None] = field(default_factory=Counter)
    """By account."""

    def reserve(self, amount: int = 0) -> "Reservation":
        reservation = Reservation(self, current_meter().account_id)
        reservation.add(amount)
        return reservation


@dataclass
class Reservation:
    """One request's share of a capacity, released when its `with` block ends."""

    capacity: Capacity
    account_id: int | None
    amount: int = 0

    def add(self, amount: int) -> None:
        capacity, used = self.capacity, self.capacity.held.total()
        is_over_share = capacity.held[self.account_id] + amount > capacity.limit - used - amount
        # A request that is alone always fits. Otherwise it could never succeed, even on retry.
        if amount and is_over_share and used > self.amount:
            cause = f"over its share of {capacity.limit} {capacity.unit}"
            detail = "The server is busy. Try again soon."
            raise Problem(Code.UNAVAILABLE, detail, cause=cause, retry_after=RETRY_SECONDS)
        capacity.held[self.account_id] += amount
        self.amount += amount

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        held = self.capacity.held
        held[self.account_id] -= self.amount
        if not held[self.account_id]:
            del held[self.account_id]
