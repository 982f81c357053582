"""PDFium's objects by their addresses, which unlike pointers can be compared and hashed."""

import ctypes
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import pypdfium2.raw as pdfium

Handle: TypeAlias = int


def address(pointer: Any) -> Handle:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def as_object(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)


def as_font(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_FONT)


def set_active(handles: Iterable[Handle], is_active: bool) -> None:
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(as_object(handle), is_active)


@contextmanager
def hidden(handles: Iterable[Handle]) -> Iterator[None]:
    """Leaves these objects out of whatever is rendered in the block."""
    distinct = set(handles)
    set_active(distinct, False)
    try:
        yield
    finally:
        set_active(distinct, True)
