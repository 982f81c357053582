"""Decoding a stream (7.4). Xref and object streams are written with Flate or with nothing."""

import zlib
from collections.abc import Callable

from pdfcount._limits import DEFLATED_BYTES_PER_STEP, STEPS_PER_STREAM, Budget
from pdfcount._predictors import UpRows, undo_png, undo_tiff
from pdfcount._refusal import Reason, Refusal
from pdfcount._values import Dictionary, Value, non_negative_int

Resolve = Callable[[Value], Value]


def decode(stored: bytes, entries: Dictionary, resolve: Resolve, budget: Budget) -> bytes | UpRows:
    """Apply a stream's /Filter chain to its bytes, which have been decrypted if need be."""
    filters = _as_list(resolve(entries.get("Filter")))
    parameters = _as_list(resolve(entries.get("DecodeParms"))) or [None] * len(filters)
    if filters and len(parameters) != len(filters):
        raise Refusal(Reason.MALFORMED, "/DecodeParms does not pair up with /Filter")

    decoded: bytes | UpRows = stored
    for position, name in enumerate(filters):
        # Fl is meant for inline images (8.9.7), but can mean nothing else here.
        if resolve(name) not in ("FlateDecode", "Fl"):
            raise Refusal(Reason.UNSUPPORTED_FILTER, "a filter is not FlateDecode")
        inflated = _inflate(bytes(decoded), budget)
        decoded = _unpredict(inflated, resolve(parameters[position]), resolve, budget)
    return decoded


def _as_list(value: Value) -> list[Value]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _inflate(deflated: bytes, budget: Budget) -> bytes:
    budget.spend(STEPS_PER_STREAM + len(deflated) // DEFLATED_BYTES_PER_STEP)
    try:
        # The end marker is optional. If data is missing too, the code that needs it refuses.
        inflated = zlib.decompressobj().decompress(deflated, budget.inflated_bytes + 1)
    except zlib.error:
        raise Refusal(Reason.MALFORMED, "Flate data is corrupt") from None
    budget.spend_inflated(len(inflated))
    return inflated


def _unpredict(data: bytes, options: Value, resolve: Resolve, budget: Budget) -> bytes | UpRows:
    """7.4.4.3."""
    if options is None:
        return data
    if not isinstance(options, dict):
        raise Refusal(Reason.MALFORMED, "/DecodeParms is not a dictionary")

    def option(key: str, default: int) -> int:
        value = resolve(options[key]) if key in options else None
        return default if value is None else non_negative_int(value, f"/{key}")

    predictor = option("Predictor", 1)
    if predictor == 1:
        return data
    columns, colors, bits = option("Columns", 1), option("Colors", 1), option("BitsPerComponent", 8)
    if not columns or not colors or bits not in (1, 2, 4, 8, 16):
        raise Refusal(Reason.MALFORMED, "/DecodeParms describes an impossible row")
    row_bytes, pixel_bytes = (columns * colors * bits + 7) // 8, (colors * bits + 7) // 8
    if 10 <= predictor <= 15:
        return undo_png(data, row_bytes, pixel_bytes, budget)
    if predictor == 2 and bits == 8:
        return undo_tiff(data, row_bytes, pixel_bytes, budget)
    raise Refusal(Reason.UNSUPPORTED_FILTER, f"predictor {predictor} on {bits}-bit components")
