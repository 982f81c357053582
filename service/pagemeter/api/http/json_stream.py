"""Encodes JSON whose long arrays and strings arrive in chunks."""

from collections.abc import AsyncIterable, AsyncIterator, Iterator
from typing import NamedTuple

from msgspec import Raw
from pydantic_core import to_json


class StreamedArray(NamedTuple):
    chunks: AsyncIterable[bytes]
    """Together they are its encoded items, with the commas between them."""


class StreamedString(NamedTuple):
    chunks: AsyncIterable[bytes]
    """Each is made by `string_chunk`."""


def string_chunk(text: str) -> bytes:
    return to_json(text)[1:-1]


async def encode(value: object) -> AsyncIterator[bytes]:
    """A streamed value, or one that is encoded already, may stand in a dict at any depth."""
    pending = b""
    for part in _parts(value):
        if isinstance(part, bytes):
            pending += part
        else:
            yield pending
            pending = b""
            async for chunk in part:
                yield chunk
    yield pending


def _parts(value: object) -> Iterator[bytes | AsyncIterable[bytes]]:
    if isinstance(value, StreamedArray):
        yield from (b"[", value.chunks, b"]")
    elif isinstance(value, StreamedString):
        yield from (b'"', value.chunks, b'"')
    elif isinstance(value, Raw):
        yield bytes(value)
    elif isinstance(value, dict):
        yield b"{"
        for index, (name, item) in enumerate(value.items()):
            yield (b"," if index else b"") + to_json(name) + b":"
            yield from _parts(item)
        yield b"}"
    else:
        yield to_json(value)
