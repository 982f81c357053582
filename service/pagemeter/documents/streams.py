"""Tells whether a PDF stream's data is all there. PDFium draws what it can, and reports nothing.

Clause numbers are those of ISO 32000-2. This runs in a worker.
"""

import struct
import warnings
import zlib
from dataclasses import dataclass
from typing import Final

import pikepdf

from pagemeter.documents.damage import decoder_warnings, find_damage
from pagemeter.documents.fax import is_group_4_whole

# Input that is inflated at a time. It expands to 16 MiB at most.
INFLATE_CHUNK_BYTES: Final = 16 * 1024
# PDFium inflates no more of one stream, and fills the rest of an image with black.
INFLATED_BYTES_MAX: Final = 2**30
# Some writers leave out an image's last row or two, which hold no line of print.
MISSING_ROWS_SHARE_MAX: Final = 0.01
# The scanners that write PDFs pad a JPEG's last block. One by Canon leaves 125 bytes.
JPEG_STRAY_BYTES_MAX: Final = 512

_FLATE: Final = ("/FlateDecode", "/Fl")
_FILTER_PARAMETERS: Final = "/Predictor", "/Colors", "/BitsPerComponent", "/Columns", "/EarlyChange"
_SYNC_FLUSH: Final = b"\0\0\xff\xff"
_JPX_END: Final = b"\xff\xd9"
_JBIG2_UNKNOWN_LENGTH: Final = 0xFFFFFFFF
_COMPONENTS: Final = {"/DeviceRGB": 3, "/CalRGB": 3, "/Lab": 3, "/DeviceCMYK": 4}
# Annex A. A stream that fails its checksum and holds any other operator is corrupt.
_OPERATORS: Final = """
    b B b* B* BDC BI BMC BT BX c cm CS cs d d0 d1 Do DP EI EMC ET EX f F f* G g gs h i ID j J K k l
    m M MP n q Q re RG rg ri s S SC sc SCN scn sh T* Tc Td TD Tf Tj TJ TL Tm Tr Ts Tw Tz v w W W* y
    ' "
"""


class Damage(Exception):
    """The message goes to the log, so it holds nothing of the document."""


@dataclass(frozen=True)
class _Inflated:
    length: int
    is_complete: bool
    has_wrong_checksum: bool


def read_content(stream: pikepdf.Object) -> bytes:
    """The operators of a page or a form XObject. Raises `Damage` if some are lost."""
    try:
        return _decode_content(stream)
    except Damage:
        # PDFium falls back on the stored bytes, which is right if the filter is only a wrong label.
        if _has_only_known_operators(stored := stream.read_raw_bytes()):
            return stored
        raise


def parse_content(
    content: bytes, operators: str = "", is_strict: bool = False
) -> list[tuple[str, list[pikepdf.Object]]]:
    """The given operators, or all, each with its operands."""
    with (
        pikepdf.new() as scratch,
        warnings.catch_warnings(action="error" if is_strict else "ignore"),
    ):
        try:
            parsed = pikepdf.parse_content_stream(scratch.make_stream(content), operators)
        except (pikepdf.PdfError, TypeError, ValueError, UserWarning) as error:
            raise Damage("a content stream does not parse") from error
        return [(each.operator.unparse().decode("latin-1"), list(each.operands)) for each in parsed]


def _decode_content(stream: pikepdf.Object) -> bytes:
    name, _, data = _last_filter(stream)
    if not data.strip():
        return b""
    if name in _FLATE:
        inflated = _inflate(data)
        if not inflated.is_complete:
            raise Damage("a content stream is cut off or corrupt")
        if inflated.has_wrong_checksum and not _has_only_known_operators(_decode(stream)):
            raise Damage("a content stream is corrupt")
    return _decode(stream)


def check_image(stream: pikepdf.Object) -> None:
    """Raises `Damage` if a part of the image is lost. No full-size bitmap is made of a photo."""
    name, parameters, data = _last_filter(stream)
    if name in ("/DCTDecode", "/DCT"):
        _check_jpeg(data)
    elif name == "/JPXDecode":
        if _JPX_END not in data[len(data) // 2 :]:
            raise Damage("a JPEG 2000 image is cut off")
    elif name == "/JBIG2Decode":
        _check_jbig2(data)
    elif name in ("/CCITTFaxDecode", "/CCF"):
        _check_fax(data, parameters, _integer(stream, "/Height"))
    elif _least_bytes(stream) > INFLATED_BYTES_MAX:
        raise Damage("an image is too large to be drawn whole")
    else:
        length = _inflate(data).length if name in _FLATE else len(_decode(stream))
        if length < _least_bytes(stream) * (1 - MISSING_ROWS_SHARE_MAX):
            raise Damage("an image is cut off or corrupt")


def _last_filter(stream: pikepdf.Object) -> tuple[str | None, object, bytes]:
    """The last filter's name, its parameters and its input."""
    names = [_name(value) for value in as_list(stream.get("/Filter"))]
    parameters = (as_list(stream.get("/DecodeParms")) + [None] * len(names))[: len(names)]
    data = stream.read_raw_bytes()
    if len(names) > 1:
        with pikepdf.new() as scratch:
            outer = scratch.make_stream(data, Filter=[pikepdf.Name(name) for name in names[:-1]])
            outer.DecodeParms = [_copy_integers(each) for each in parameters[:-1]]
            data = _decode(outer)
    return (names[-1], parameters[-1], data) if names else (None, None, data)


def _name(value: object) -> str:
    if not isinstance(value, pikepdf.Name):
        return "/Unknown"
    return value.unparse(resolved=True).decode("latin-1")


def _copy_integers(parameters: object) -> pikepdf.Dictionary | None:
    """A filter's parameters, without the references that tie them to their file."""
    given = {key: n for key in _FILTER_PARAMETERS if (n := _integer(parameters, key, -1)) >= 0}
    return pikepdf.Dictionary(given) if given else None


def as_list(value: pikepdf.Object | None) -> list[pikepdf.Object | None]:
    """Several entries hold either one value or an array of them."""
    if isinstance(value, pikepdf.Array):
        return [*value.as_list()]
    return [] if value is None else [value]


def _decode(stream: pikepdf.Object) -> bytes:
    try:
        return stream.read_bytes(pikepdf.StreamDecodeLevel.specialized)
    except (pikepdf.PdfError, pikepdf.DataDecodingError, RuntimeError, ValueError) as error:
        raise Damage("a stream is corrupt, or has an unknown filter") from error


def _inflate(data: bytes) -> _Inflated:
    """Inflates without the zlib wrapper, whose checksum writers often omit or get wrong."""
    inflater, length, checksum = zlib.decompressobj(-zlib.MAX_WBITS), 0, zlib.adler32(b"")
    for start in range(2, len(data), INFLATE_CHUNK_BYTES):
        end = start + INFLATE_CHUNK_BYTES
        before = inflater.copy()
        try:
            output = inflater.decompress(data[start:end])
        except zlib.error:
            return _Inflated(length + _length_before_error(before, data[start:end]), False, False)
        length, checksum = length + len(output), zlib.adler32(output, checksum)
        if length > INFLATED_BYTES_MAX:
            return _Inflated(INFLATED_BYTES_MAX, False, False)
        if inflater.eof:
            stored = (inflater.unused_data + data[end : end + 4])[:4]
            return _Inflated(length, True, len(stored) == 4 and stored != checksum.to_bytes(4))
    # A writer that flushes its data but never ends the stream has lost nothing.
    return _Inflated(length, data.rstrip(b"\r\n").endswith(_SYNC_FLUSH), False)


def _length_before_error(inflater: "zlib._Decompress", data: bytes) -> int:
    length = 0
    for index in range(len(data)):
        try:
            length += len(inflater.decompress(data[index : index + 1]))
        except zlib.error:
            break
    return length


def _has_only_known_operators(content: bytes) -> bool:
    try:
        operators = {operator for operator, _ in parse_content(content, is_strict=True)}
    except Damage:
        return False
    return bool(operators) and operators <= {*_OPERATORS.split(), "INLINE IMAGE"}


def _least_bytes(image: pikepdf.Object) -> int:
    """The length of its samples, without any predictor's bytes."""
    family, *details = as_list(image.get("/ColorSpace")) or [None]
    if image.get("/ImageMask"):
        bits = 1
    elif family == "/ICCBased" and details:
        bits = _integer(details[0], "/N", 1) * _integer(image, "/BitsPerComponent", 1)
    else:
        bits = _COMPONENTS.get(_name(family), 1) * _integer(image, "/BitsPerComponent", 1)
    return (_integer(image, "/Width") * bits + 7) // 8 * _integer(image, "/Height")


def _integer(holder: object, key: str, default: int = 0) -> int:
    value = holder.get(key) if isinstance(holder, pikepdf.Dictionary | pikepdf.Stream) else None
    return value if isinstance(value, int) else default


def _check_jpeg(data: bytes) -> None:
    # With an end marker added, libjpeg warns only if blocks are missing, not the marker alone.
    data = data[max(0, data.find(b"\xff\xd8")) :].rstrip(b"\r\n")
    if damage := find_damage(decoder_warnings(data + b"\xff\xd9"), data, JPEG_STRAY_BYTES_MAX):
        raise Damage(f"the JPEG decoder says: {damage}")


def _check_jbig2(data: bytes) -> None:
    """Every segment must be as long as its header says (ITU-T T.88, 7.2)."""
    at = 0
    while len(data) - at >= 11:
        number, flags, referred = struct.unpack_from(">IBB", data, at)
        if referred >> 5 == 7:
            count = int.from_bytes(data[at + 5 : at + 9]) & 0x1FFFFFFF
            at += 9 + (count + 8) // 8
        else:
            count, at = referred >> 5, at + 6
        at += count * (1 if number <= 256 else 2 if number <= 65536 else 4)
        at += 4 if flags & 0x40 else 1
        length = int.from_bytes(data[at : at + 4])
        if length == _JBIG2_UNKNOWN_LENGTH:
            return
        at += 4 + length
        if at > len(data):
            raise Damage("a JBIG2 image is cut off")


def _check_fax(data: bytes, parameters: object, rows: int) -> None:
    if _integer(parameters, "/K") < 0 and not _integer(parameters, "/EncodedByteAlign"):
        needed = int(rows * (1 - MISSING_ROWS_SHARE_MAX))
        if not is_group_4_whole(data, _integer(parameters, "/Columns", 1728), needed):
            raise Damage("a fax image is cut off or corrupt")
