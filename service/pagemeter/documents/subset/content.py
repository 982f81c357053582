"""Finds the resources that content streams name (7.8.3)."""

import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Final

from pikepdf import Name, Object, PdfError, Stream

from pagemeter.documents.streams import Damage, parse_content, read_content

# zlib gives nothing of the chunk in which it meets a fault.
SALVAGE_CHUNK_BYTES: Final = 16

# The category of resource that each operator names.
CATEGORIES: Final = {
    "Do": "/XObject",
    "Tf": "/Font",
    "gs": "/ExtGState",
    "sh": "/Shading",
    **dict.fromkeys(("cs", "CS"), "/ColorSpace"),
    **dict.fromkeys(("scn", "SCN"), "/Pattern"),
    **dict.fromkeys(("BDC", "DP"), "/Properties"),
}

_NAME: Final = rb"(/[^\s\0/%()<>\[\]{}]*)"
# pikepdf refuses some inline images that viewers draw, so it is not asked about them.
_INLINE_COLOR_SPACE: Final = rb"/(?:CS|ColorSpace)\s*(?:\[\s*/I(?:ndexed)?\s*)?" + _NAME


@dataclass(frozen=True)
class Use:
    """A resource, as content names it."""

    category: str
    spelling: bytes
    name: Name = field(compare=False)


def uses_of(category: str, operands: Iterable[object]) -> set[Use]:
    names = (each for each in operands if isinstance(each, Name))
    return {Use(category, name.unparse(resolved=True), name) for name in names}


def uses_in_streams(streams: Iterable[object]) -> set[Use]:
    """An operator's operands may be in the stream before it."""
    return uses_in(b"\n".join(_readable(each) for each in streams if isinstance(each, Stream)))


def uses_in(content: bytes) -> set[Use]:
    try:
        instructions = parse_content(content, " ".join(CATEGORIES))
    except Damage:
        names = _find_names(_NAME, content)  # Viewers read on past a fault, so any name may count.
        return {use for category in CATEGORIES.values() for use in uses_of(category, names)}
    uses = uses_of("/ColorSpace", _find_names(_INLINE_COLOR_SPACE, content))
    for operator, operands in instructions:
        if category := CATEGORIES.get(operator):
            # The first operand of marked content is its tag.
            uses |= uses_of(category, operands[-1:] if category == "/Properties" else operands)
    return uses


def _readable(stream: Stream) -> bytes:
    """Viewers draw a damaged stream as far as it inflates."""
    with suppress(Damage):
        return read_content(stream)
    stored, inflater, parts = stream.read_raw_bytes(), zlib.decompressobj(), []
    with suppress(zlib.error):
        for at in range(0, len(stored), SALVAGE_CHUNK_BYTES):
            parts.append(inflater.decompress(stored[at : at + SALVAGE_CHUNK_BYTES]))
    return b"".join(parts)


def _find_names(pattern: bytes, content: bytes) -> list[Object]:
    names = []
    for spelling in set(re.findall(pattern, content)):
        with suppress(PdfError):
            names.append(Object.parse(spelling))
    return names
