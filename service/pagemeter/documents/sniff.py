"""Detects a document's format from its bytes. Names and declared types are often wrong."""

import io
import re
import zipfile
from typing import Final

from pagemeter.datamodel.document import Format
from pagemeter.documents import heif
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
    Format.GIF: rb"GIF8[79]a",
    # Text may start with "BM" too, so the size of the second header must be a known one.
    Format.BMP: rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\x00{3}",
    Format.JP2: rb"\x00\x00\x00\x0cjP  \r\n\x87\n(?!.{4}ftyp(mjp2|mj2s|jpm ))",
    Format.J2C: rb"\xff\x4f\xff\x51",
}
# These share their container with MP4, and are told apart by the brands that it lists.
_BRANDS: Final = {
    Format.AVIF: {b"avif", b"avis"},
    Format.HEIC: {b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"hevm", b"hevs"},
}

# Each of these can hold a PDF, or quote its header, near its start.
_CONTAINERS: Final = {
    "ZIP": rb"PK(\x03\x04|\x05\x06|\x07\x08)",
    "compound file": rb"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1",
    "RTF": rb"\{\\rtf",
    "an unusual BMP": rb"BM.{4}\x00{4}",
    "Motion JPEG 2000, JPM or JPEG XL": rb"\x00\x00\x00\x0c(jP  |JXL )",
    "MP4 or its like": rb".{4}ftyp",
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

# The main part of a document by Microsoft Office, of an OpenDocument, and of one by Apple's iWork.
_OFFICE_PART: Final = re.compile(r"(word|xl|ppt)/\w+\.(xml|bin)|content\.xml|Index/Document\.iwa")
_OFFICE_STREAMS: Final = ("WordDocument", "Workbook", "PowerPoint Document", "EncryptedPackage")
_OFFICE_DETAIL: Final = (
    "An office document has no fixed price, because its page count depends on the renderer. "
    "Export it as a PDF, and send that."
)


def sniff(data: bytes) -> Format:
    """Name the format, or raise `unsupported_format`. Nothing past the magic bytes is checked."""
    if data.startswith(_PDF_HEADER):
        return Format.PDF
    for format, magic in _IMAGES.items():
        if re.match(magic, data, re.DOTALL):
            return format
    for format, brands in _BRANDS.items():
        if data[4:8] == b"ftyp" and brands & heif.brands(data):
            return format
    for name, magic in _CONTAINERS.items():
        if re.match(magic, data, re.DOTALL):
            detail = _OFFICE_DETAIL if _is_office_document(name, data) else None
            raise Problem(Code.UNSUPPORTED_FORMAT, detail, cause=f"the magic bytes say {name}")
    if _PDF_HEADER in data[:SNIFFED_BYTES]:
        return Format.PDF
    raise Problem(Code.UNSUPPORTED_FORMAT, cause="no known magic bytes")


def _is_office_document(container: str, data: bytes) -> bool:
    if container == "compound file":
        return any(name.encode("utf-16-le") in data for name in _OFFICE_STREAMS)
    if container == "ZIP":
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                return any(map(_OFFICE_PART.fullmatch, archive.namelist()))
        except (zipfile.BadZipFile, NotImplementedError, ValueError):
            return False
    return container == "RTF"
