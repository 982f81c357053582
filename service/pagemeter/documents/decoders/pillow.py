"""The formats that Pillow decodes. It holds a whole picture, at up to four bytes a pixel."""

import io
import math
import re
from contextlib import closing
from typing import Final

from PIL import (
    AvifImagePlugin,
    ExifTags,
    Image,
    ImageChops,
    Jpeg2KImagePlugin,
    JpegImagePlugin,
    PngImagePlugin,
)

from pagemeter.documents.damage import damaged, decoder_warnings, find_damage
from pagemeter.documents.decoders.picture import Band, Picture
from pagemeter.documents.jpeg import split_components

# `count_image` holds the operator's limit, which may be above Pillow's.
Image.MAX_IMAGE_PIXELS = None
# Editors write megabytes of metadata into one chunk. The cap on all chunks together still holds.
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY
# There is already a worker for each core.
AvifImagePlugin.DEFAULT_MAX_THREADS = 1

# OpenJPEG holds four bytes for each sample, so a larger image is decoded at half its size.
JPEG_2000_WHOLE_PIXELS_MAX: Final = 50_000_000
# A progressive JPEG with more is decoded a component at a time, which takes some seconds longer.
COEFFICIENT_BYTES_MAX: Final = 600_000_000
# libjpeg shrinks by no more than this as it decodes, and still reads the file to its end.
JPEG_DOWNSCALE_MAX: Final = 8

# These decoders keep a copy of their own beside the one that they return.
_TWO_COPIES: Final = ("AVIF", "JPEG2000", "WEBP")
# The COD segment, up to its number of decomposition levels (ITU-T T.800, A.6.1).
_JPEG_2000_LEVELS: Final = re.compile(rb"\xff\x52\x00.{6}(.)", re.DOTALL)


class PillowPicture(Picture):
    def __init__(self, data: bytes, format: str) -> None:
        self._data, self._format = data, format
        self.image = Image.open(io.BytesIO(data), formats=[format])
        info = self.image.info
        self.size, self.profile = self.image.size, info.get("icc_profile")
        self.resolution = info.get("dpi") or info.get("resolution") or (1, 1)
        self.is_lossy = format in ("JPEG", "AVIF")

    @property
    def orientation(self) -> int:
        """It may decode a PNG, whose EXIF can follow its pixels."""
        try:
            return int(self.image.getexif().get(ExifTags.Base.Orientation, 1))
        except Exception:  # noqa: BLE001 - viewers show an image whose metadata is broken
            return 1

    @property
    def is_animated(self) -> bool:
        # A photo's further pictures are previews, depth maps or gain maps of its first.
        return self._format != "JPEG" and getattr(self.image, "is_animated", False)

    @property
    def decoding_bytes(self) -> int:
        return super().decoding_bytes * (2 if self._format in _TWO_COPIES else 1)

    def load(self, downscale: int = 1) -> int:
        width, height = self.size
        drafted = self.image.draft(None, (max(1, width // downscale), max(1, height // downscale)))
        self.image.load()
        return round(width / drafted[1][2]) if drafted else 1

    def verify(self) -> None:
        with Image.open(io.BytesIO(self._data), formats=[self._format]) as image:
            image.verify()  # A PNG's checksums, which decoding skips.
        self.load(JPEG_DOWNSCALE_MAX)
        self.close()
        if self._format in ("JPEG", "PNG") and (
            damage := find_damage(decoder_warnings(self._data), self._data)
        ):
            raise damaged(f"the {self._format} decoder says: {damage}")

    def band(self, top: int, rows: int) -> Band:
        return Band.of(self.image.crop((0, top, self.image.width, top + rows)))

    def close(self) -> None:
        self.image.close()


class Jpeg2000Picture(PillowPicture):
    image: Jpeg2KImagePlugin.Jpeg2KImageFile

    def __init__(self, data: bytes) -> None:
        super().__init__(data, "JPEG2000")

    def load(self, downscale: int = 1) -> int:
        levels = _JPEG_2000_LEVELS.search(self._data, self._data.find(b"\xff\x4f\xff\x51"))
        is_large = math.prod(self.size) > JPEG_2000_WHOLE_PIXELS_MAX
        halvings = min(1, ord(levels[1])) if levels and is_large and downscale > 1 else 0
        self.image.reduce = halvings
        self.image.load()
        return 1 << halvings


class JpegPicture(PillowPicture):
    image: JpegImagePlugin.JpegImageFile

    def __init__(self, data: bytes) -> None:
        super().__init__(data, "JPEG")

    @property
    def blocks_per_unit(self) -> list[int]:
        """Of each component. They differ if the colors are subsampled."""
        return [across * down for _, across, down, _ in self.image.layer]

    @property
    def coefficient_bytes(self) -> int:
        """libjpeg holds two bytes for each sample of a progressive file, at any scale."""
        if not self.image.info.get("progressive"):
            return 0
        return 2 * math.prod(self.size) * sum(self.blocks_per_unit) // max(self.blocks_per_unit)

    @property
    def decoding_bytes(self) -> int:
        return max(super().decoding_bytes, self.coefficient_bytes)


class SplitJpegPicture(JpegPicture):
    """A progressive JPEG with no subsampling, decoded one component after another."""

    _planes: tuple[JpegPicture, ...] = ()

    @property
    def coefficient_bytes(self) -> int:
        return super().coefficient_bytes // self.image.layers

    def load(self, downscale: int = 1) -> int:
        self._planes = self._split()
        return max(plane.load(downscale) for plane in self._planes)

    def verify(self) -> None:
        for plane in self._split():
            plane.verify()

    def band(self, top: int, rows: int) -> Band:
        planes = [plane.band(top, rows).pixels for plane in self._planes]
        # Adobe's programs store inks inverted, except the three that they turn into YCbCr.
        is_cmyk = self.image.mode == "CMYK"
        if self._is_ycbcr():
            colors = Image.merge("YCbCr", planes[:3]).convert("RGB")
            if is_cmyk:
                colors = Image.merge("CMYK", [*colors.split(), ImageChops.invert(planes[3])])
            return Band(colors)
        pixels = Image.merge(self.image.mode, planes)
        return Band(ImageChops.invert(pixels) if is_cmyk else pixels)

    def close(self) -> None:
        super().close()
        self._planes = ()

    def _split(self) -> tuple[JpegPicture, ...]:
        return tuple(map(JpegPicture, split_components(self._data, self._component_ids())))

    def _component_ids(self) -> bytes:
        return bytes(component for component, *_ in self.image.layer)

    def _is_ycbcr(self) -> bool:
        """By libjpeg's rules."""
        info, is_cmyk = self.image.info, self.image.mode == "CMYK"
        if "jfif" in info and not is_cmyk:
            return True
        return bool(info.get("adobe_transform", not is_cmyk and self._component_ids() != b"RGB"))


def open_jpeg(data: bytes) -> JpegPicture:
    whole = JpegPicture(data)
    if whole.coefficient_bytes > COEFFICIENT_BYTES_MAX and set(whole.blocks_per_unit) == {1}:
        with closing(whole):
            return SplitJpegPicture(data)
    return whole
