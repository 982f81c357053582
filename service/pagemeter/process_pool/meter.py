"""Whom the current task works for. Pools and buffers read it, so no caller has to pass it on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Final


@dataclass
class Meter:
    """The workers' CPU time for one request or one batch of a job."""

    account_id: int | None = None
    """None for the service's own work."""
    cpu_seconds: float = 0
    unpaid_share: float = 0
    """The part of that time, from 0 to 1, that no charge pays for."""
    model_tokens: int = 0
    """Those that a model used, and that are paid for only if the charge settles."""


_METER: Final[ContextVar[Meter]] = ContextVar("meter")


def current_meter() -> Meter:
    return _METER.get(Meter())


@contextmanager
def metered(account_id: int) -> Iterator[Meter]:
    """Attribute the block's work to the account, with that of the tasks that it starts."""
    token = _METER.set(meter := Meter(account_id))
    try:
        yield meter
    finally:
        _METER.reset(token)
