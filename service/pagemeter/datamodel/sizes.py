"""Sizes in bytes, written for a person."""

from typing import Final

_UNITS: Final = {"GiB": 1024**3, "MiB": 1024**2, "KiB": 1024}


def format_size(size_bytes: int) -> str:
    """Write 52428800 as "50 MiB". It rounds down, so that a file within a stated limit fits."""
    for unit, unit_bytes in _UNITS.items():
        if size_bytes >= unit_bytes:
            whole, tenths = divmod(size_bytes * 10 // unit_bytes, 10)
            return f"{whole:,}.{tenths}".removesuffix(".0") + f" {unit}"
    return f"{size_bytes:,} bytes"
