"""Limits on the load of one process. A request over a limit gets a 503 before any charge."""

from dataclasses import dataclass
from typing import Final, Self

from pagemeter.errors import Code, Problem

RETRY_SECONDS: Final = 5


@dataclass
class Capacity:
    limit: int
    unit: str
    used: int = 0

    def reserve(self, amount: int = 0) -> "Reservation":
        reservation = Reservation(self)
        reservation.add(amount)
        return reservation


@dataclass
class Reservation:
    """One request's share of a capacity, released when its `with` block ends."""

    capacity: Capacity
    amount: int = 0

    def add(self, amount: int) -> None:
        capacity = self.capacity
        # A request that is alone always fits. Otherwise it could never succeed, even on retry.
        if amount and capacity.used + amount > capacity.limit and capacity.used > self.amount:
            cause = f"over {capacity.limit} {capacity.unit}"
            detail = "The server is busy. Try again soon."
            raise Problem(Code.UNAVAILABLE, detail, cause=cause, retry_after=RETRY_SECONDS)
        capacity.used += amount
        self.amount += amount

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.capacity.used -= self.amount
