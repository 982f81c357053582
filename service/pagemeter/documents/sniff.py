"""Detects a document's format from its bytes. Names and declared types are often wrong."""

import re
from typing import Final

from pagemeter.datamodel.document import Format
from pagemeter.errors import Code, Problem

# Viewers look this far for the header, since mailers and scanners put junk before it.
PDF_HEADER_OFFSET_BYTES_MAX: Final = 1024

_PDF_HEADER: Final = b"%PDF-"
SNIFFED_BYTES: Final = PDF_HEADER_OFFSET_BYTES_MAX + len(_PDF_HEADER)

_IMAGES: Final = {
    Format.PNG: rb"\x89PNG\r\n\x1a\n",
    Format.JPEG: rb"\xff\xd8\xff",
    Format.WEBP: rb"RIFF.{4}WEBP",
    Format.TIFF: rb"II[*+]\x00|MM\x00[*+]",
}

# Each of these can hold a PDF, or quote its header, near its start.
_CONTAINERS: Final = {
    "ZIP or Office Open XML": rb"PK(\x03\x04|\x05\x06|\x07\x08)",
    "legacy Office": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "RTF": rb"\{\\rtf",
    "GIF": rb"GIF8[79]a",
    "BMP": rb"BM.{4}\x00{4}",
    "JPEG 2000 or JPEG XL": rb"\x00\x00\x00\x0c(jP  |JXL )",
    "HEIF, AVIF or MP4": rb".{4}ftyp",
    "Photoshop": rb"8BPS",
    "DjVu": rb"AT&TFORM",
    "RIFF": rb"RIFF",
    "tar": rb".{257}ustar",
    "ar": rb"!<arch>\n",
    "gzip": rb"\x1f\x8b\x08",
    "xz": rb"\xfd7zXZ\x00",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
    "7-Zip": rb"7z\xbc\xaf\x27\x1c",
    "RAR": rb"Rar!\x1a\x07",
}


def sniff(data: bytes) -> Format:
    """Name the format, or raise `unsupported_format`. Nothing past the magic bytes is checked."""
    if data.startswith(_PDF_HEADER):
        return Format.PDF
    for format, magic in _IMAGES.items():
        if re.match(magic, data, re.DOTALL):
            return format
    for name, magic in _CONTAINERS.items():
        if re.match(magic, data, re.DOTALL):
            raise Problem(Code.UNSUPPORTED_FORMAT, cause=f"the magic bytes say {name}")
    if _PDF_HEADER in data[:SNIFFED_BYTES]:
        return Format.PDF
    raise Problem(Code.UNSUPPORTED_FORMAT, cause="no known magic bytes")
