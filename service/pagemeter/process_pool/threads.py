"""Runs work on a buffer in a thread, unless the buffer is too small to be worth one."""

import asyncio
from collections.abc import Callable
from typing import Any, Final, TypeVar

T = TypeVar("T")

# Hashing or parsing this much takes about as long as the hand-over to a thread and back.
INLINE_BYTES_MAX: Final = 32 * 1024


async def to_thread_if_large(size_bytes: int, function: Callable[..., T], *args: Any) -> T:
    if size_bytes <= INLINE_BYTES_MAX:
        return function(*args)
    return await asyncio.to_thread(function, *args)
