"""Gives an embedded image its ICC profile (ICC.1), if that is sound and fits the image.

Viewers differ on any other, and some show a black page. Without one, the page looks as OCR saw it.
"""

import io
import re
import struct
from typing import Final

from pikepdf import Array, Name, Object, Pdf
from PIL import Image, ImageCms

# The format allows more, but Little CMS reads no more.
TAGS_MAX: Final = 100
# A profile has no checksum, but a sound one leaves white light and black dark, in each channel.
WHITE_LEVEL_MIN: Final = 192
BLACK_LEVEL_MAX: Final = 128

# Each color space's signature in a profile, its mode in Pillow, and its white and black.
_SPACES: Final = {
    "/DeviceGray": (b"GRAY", "L", b"\xff\0"),
    "/DeviceRGB": (b"RGB ", "RGB", b"\xff\xff\xff\0\0\0"),
    "/DeviceCMYK": (b"CMYK", "CMYK", b"\0\0\0\0\xff\xff\xff\xff"),
}
# The classes that a PDF allows (ISO 32000-2, table 67).
_CLASSES: Final = (b"scnr", b"mntr", b"prtr", b"spac")
# The tags that convert colors. Others name the device, its owner or the time of calibration.
_COLOR_TAGS: Final = re.compile(rb"[rgb]XYZ|[rgbk]TRC|([AD]2B|B2[AD])\d|wtpt|bkpt|chad|gamt|cicp")
_HEADER_BYTES: Final = 128
_TAG: Final = struct.Struct(">4s2I")
_LABEL: Final = "Image"


def add_profile(pdf: Pdf, image: Object, profile: object) -> None:
    """`profile` is whatever the image's file holds in a profile's place."""
    space = image.ColorSpace
    is_indexed = isinstance(space, Array)
    device = space[1] if is_indexed else space
    if not (isinstance(profile, bytes) and (clean := _clean(profile, str(device)))):
        return
    components = Image.getmodebands(_SPACES[str(device)][1])
    based = Array([Name.ICCBased, pdf.make_stream(clean, N=components, Alternate=device)])
    if is_indexed:
        space[1] = based
    else:
        image.ColorSpace = based


def _clean(profile: bytes, device: str) -> bytes | None:
    signature, mode, white_and_black = _SPACES[device]
    if profile[16:20] != signature or profile[12:16] not in _CLASSES:
        return None
    try:
        clean = _with_only_color_tags(profile)
        sample = Image.frombytes(mode, (2, 1), white_and_black)
        srgb = ImageCms.createProfile("sRGB")
        exact = ImageCms.Flags.NOOPTIMIZE  # Otherwise white is made white, whatever the profile.
        shown = ImageCms.profileToProfile(
            sample, io.BytesIO(clean), srgb, outputMode="RGB", flags=exact
        )
    except (struct.error, ValueError, ImageCms.PyCMSError):
        return None
    assert shown is not None
    white, black = shown.tobytes()[:3], shown.tobytes()[3:]
    return clean if min(white) >= WHITE_LEVEL_MIN and max(black) <= BLACK_LEVEL_MAX else None


def _with_only_color_tags(profile: bytes) -> bytes:
    (count,) = struct.unpack_from(">I", profile, _HEADER_BYTES)
    if count > TAGS_MAX:
        raise ValueError("too many tags")
    tags = _required_text(version=profile[8])
    for index in range(count):
        name, offset, size = _TAG.unpack_from(profile, _HEADER_BYTES + 4 + _TAG.size * index)
        if _COLOR_TAGS.fullmatch(name):
            if offset + size > len(profile):
                raise ValueError("a tag lies past the end")
            tags[name] = profile[offset : offset + size]
    start, table, body = _HEADER_BYTES + 4 + _TAG.size * len(tags), b"", b""
    offsets: dict[bytes, int] = {}  # Tags often share a table of a megabyte.
    for name, data in tags.items():
        if data not in offsets:
            offsets[data] = start + len(body)
            body += data + bytes(-len(data) % 4)
        table += _TAG.pack(name, offsets[data], len(data))
    # Of the header, the version, class, spaces, signature, intent and illuminant stay.
    kept = profile[8:24], profile[36:40], profile[64:80]
    return struct.pack(">I4x16s12x4s24x16s48xI", start + len(body), *kept, len(tags)) + table + body


def _required_text(version: int) -> dict[bytes, bytes]:
    """Every profile must have a description and a copyright, in the types of its version."""
    if version >= 4:
        text = _LABEL.encode("utf-16-be")
        localized = struct.pack(">4s4x2I4s2I", b"mluc", 1, 12, b"enUS", len(text), 28) + text
        return {b"desc": localized, b"cprt": localized}
    text = _LABEL.encode() + b"\0"
    description = struct.pack(">4s4xI", b"desc", len(text)) + text + bytes(78)
    return {b"desc": description, b"cprt": b"text" + bytes(4) + text}
