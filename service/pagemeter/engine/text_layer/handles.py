"""PDFium's objects by their addresses, which unlike pointers can be compared and hashed."""

import ctypes
from typing import Any, TypeAlias

import pypdfium2.raw as pdfium

Handle: TypeAlias = int


def address(pointer: Any) -> Handle:
    return ctypes.cast(pointer, ctypes.c_void_p).value or 0


def as_object(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_PAGEOBJECT)


def as_font(handle: Handle) -> Any:
    return ctypes.cast(handle, pdfium.FPDF_FONT)
