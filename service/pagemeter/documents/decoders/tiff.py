"""A TIFF's frames (TIFF 6.0). Each frame's tags say which of two decoders it needs."""

import io
import math
import struct
from functools import partial
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, TiffImagePlugin
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PREDICTOR, RESUNIT, TiffFile, TiffPage

from pagemeter.documents.decoders.picture import SIDEWAYS_ORIENTATIONS, Band, Picture
from pagemeter.documents.decoders.pillow import PillowPicture
from pagemeter.documents.tiff import Frame
from pagemeter.errors import Code, Problem

# Pillow's own code for uncompressed frames knows no YCbCr.
TiffImagePlugin.READ_LIBTIFF = True

# The JPEG decoder turns YCbCr into RGB.
_MODES: Final = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.RGB: "RGB",
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.SEPARATED: "CMYK",
    PHOTOMETRIC.YCBCR: "RGB",
    PHOTOMETRIC.CIELAB: "LAB",
}
_CENTIMETERS_PER_INCH: Final = 2.54


def open_frame(data: bytes, frame: Frame) -> Picture:
    file = TiffFile(io.BytesIO(data), is_lsm=False, is_ndpi=False, is_scanimage=False)
    file.filehandle.seek(frame.offset)
    page = TiffPage(file, 0)
    is_plain_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG
    is_bilevel = page.bitspersample == page.samplesperpixel == 1
    if is_bilevel or is_plain_ycbcr or page.compression == COMPRESSION.OJPEG:
        return LibtiffPicture(data, page)
    return TiffPicture(data, page)


class LibtiffPicture(PillowPicture):
    """Only libtiff recovers from a fax's line noise, and reads old-style JPEG and plain YCbCr."""

    def __init__(self, data: bytes, page: TiffPage) -> None:
        # The frame is made the first, since Pillow may be unable to open those before it.
        link = struct.pack(page.parent.tiff.offsetformat, page.offset)
        view = memoryview(data)
        super().__init__(b"".join([view[: len(link)], link, view[2 * len(link) :]]), "TIFF")
        self.is_lossy = page.compression == COMPRESSION.OJPEG
        self.image.info.pop("xmp", None)  # Pillow would also obey an orientation in it.
        if page.tags.valueof(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS:
            self.resolution = self.resolution[::-1]

    @property
    def orientation(self) -> int:
        """Pillow turns a TIFF's size and pixels itself."""
        return 1


class TiffPicture(Picture):
    """tifffile decodes any layout of samples, a strip or a tile at a time."""

    def __init__(self, data: bytes, page: TiffPage) -> None:
        if page.compression in (COMPRESSION.NONE, COMPRESSION.PACKBITS):
            page.predictor = PREDICTOR.NONE  # Converters leave the tag, and viewers ignore it.
        self._data, self.page = data, page
        self.size, self.profile = (page.imagewidth, page.imagelength), page.iccprofile
        unit = _CENTIMETERS_PER_INCH if page.resolutionunit == RESUNIT.CENTIMETER else 1
        self.resolution = page.resolution[0] * unit, page.resolution[1] * unit
        self.is_lossy = page.compression == COMPRESSION.JPEG
        self._is_min_white = page.photometric == PHOTOMETRIC.MINISWHITE
        self.is_negative = self._is_min_white and page.bitspersample > 8
        # A strip is a tile as wide as the image. The last row of them that was decoded is kept.
        self._tile_rows = page.tilelength or page.rowsperstrip
        self._across = math.ceil(page.imagewidth / (page.tilewidth or page.imagewidth))
        self._down = math.ceil(page.imagelength / self._tile_rows)
        self._row = -1
        self._tiles: list[tuple[NDArray[Any], int, int]] = []

    @property
    def orientation(self) -> int:
        value = self.page.tags.valueof(ExifTags.Base.Orientation)
        return int(value) if isinstance(value, int) else 1

    def band(self, top: int, rows: int) -> Band:
        if not (mode := _MODES.get(PHOTOMETRIC(self.page.photometric))):
            detail = "The TIFF has an unusual color space. Save it as grey, RGB or CMYK."
            raise Problem(Code.UNREADABLE_DOCUMENT, detail, cause="TIFF: photometric")
        samples, channels = self._samples(top, rows), Image.getmodebands(mode)
        colors = samples[..., :channels]
        # Old writers leave out the tag that says what a further sample is.
        kinds = self.page.extrasamples or (EXTRASAMPLE.UNASSALPHA,)
        if samples.shape[2] > channels + len(kinds) or "BitsPerSample" not in self.page.tags:
            raise ValueError("the tags do not describe the samples")
        for channel, kind in zip(range(channels, samples.shape[2]), kinds, strict=False):
            if kind != EXTRASAMPLE.UNSPECIFIED:
                alpha = samples[..., channel : channel + 1]
                if kind == EXTRASAMPLE.ASSOCALPHA:
                    colors = self._unpremultiply(colors, alpha)
                return Band(self._to_image(colors, mode), _image("L", self._to_8_bits(alpha)))
        return Band(self._to_image(colors, mode))

    def close(self) -> None:
        self._tiles = []
        self.page.parent.close()

    def _samples(self, top: int, rows: int) -> NDArray[Any]:
        """Rows, columns and samples, however they are stored."""
        width, bottom = self.size[0], top + rows
        samples = np.empty((rows, width, self.page.samplesperpixel), self.page.dtype)
        for row in range(top // self._tile_rows, math.ceil(bottom / self._tile_rows)):
            if row != self._row:
                self._decode_row(row)
            start = row * self._tile_rows
            first, last = max(top, start), min(bottom, start + self._tile_rows)
            for tile, left, plane in self._tiles:
                _, columns, planes = tile.shape
                samples[first - top : last - top, left : left + columns, plane : plane + planes] = (
                    tile[first - start : last - start, : width - left]
                )
        return samples

    def _decode_row(self, row: int) -> None:
        page, self._row, self._tiles = self.page, row, []
        for plane in range(page.shaped[0]):
            first = (plane * self._down + row) * self._across
            for index in range(first, first + self._across):
                left = (index - first) * page.tilewidth
                self._tiles.append((self._decode(index), left, plane))

    def _decode(self, index: int) -> NDArray[Any]:
        decode = partial(self.page.decode, self.stored(index), jpegtables=self.page.jpegtables)
        try:
            tile, *_ = decode(index)
        except RuntimeError:
            tile, *_ = decode(0)  # Some writers pad the last strip to the size of the first.
        assert tile is not None
        return tile.squeeze(0)

    def stored(self, index: int) -> bytes:
        """One strip or tile, as it is in the file."""
        offset, length = self.page.dataoffsets[index], self.page.databytecounts[index]
        # Old writers state no length, or a wrong one, where a reader can do without.
        if self.page.compression == COMPRESSION.NONE:
            columns = self.page.tilewidth or self.page.imagewidth
            row_bytes = math.ceil(columns * self.page.shaped[-1] * self.page.bitspersample / 8)
            rows = self._tile_rows
            if not self.page.is_tiled:
                rows = min(rows, self.page.imagelength - index % self._down * rows)
            length = rows * row_bytes
        elif not length and len(self.page.dataoffsets) == 1:
            length = len(self._data)
        if not (offset and length):
            raise ValueError("a strip or a tile is missing")
        return self._data[offset : offset + length]

    def _full_level(self, samples: NDArray[Any]) -> int:
        kind = samples.dtype.kind
        return 1 if kind == "f" else (1 << self.page.bitspersample - (kind == "i")) - 1

    def _unpremultiply(self, colors: NDArray[Any], alpha: NDArray[Any]) -> NDArray[Any]:
        full = self._full_level(colors)
        if alpha.min() >= full:
            return colors
        gain = np.divide(full, alpha, out=np.zeros(alpha.shape), where=alpha > 0)
        rounding = 0 if colors.dtype.kind == "f" else 0.5
        straight: NDArray[Any] = np.minimum(colors * gain + rounding, full).astype(colors.dtype)
        return straight

    def _to_image(self, colors: NDArray[Any], mode: str) -> Image.Image:
        bits = self.page.bitspersample
        if mode == "P":
            return self._with_palette(colors)
        if mode != "L":
            return Band.of(_image(mode, self._to_8_bits(colors))).pixels
        if bits <= 8:
            levels = self._to_8_bits(colors)
            return _image(mode, ~levels if self._is_min_white else levels)
        if colors.dtype == np.uint16:
            return Image.fromarray(colors[..., 0] << 16 - bits)
        return Image.fromarray(colors[..., 0].astype(np.float32))

    def _with_palette(self, indices: NDArray[Any]) -> Image.Image:
        assert self.page.colormap is not None
        palette = self.page.colormap.T
        # Old writers fill only the low byte.
        palette = (palette >> 8 if palette.max() > 255 else palette).astype(np.uint8)
        if self.page.bitspersample > 8:
            return _image("RGB", palette[indices[..., 0]])
        image = _image("P", indices.astype(np.uint8))
        image.putpalette(palette[:256].tobytes())
        return image

    def _to_8_bits(self, samples: NDArray[Any]) -> NDArray[np.uint8]:
        bits = self.page.bitspersample
        if bits > 8 and samples.dtype.kind == "u":
            samples = samples >> bits - 8
        elif bits != 8:
            share = np.nan_to_num(samples.astype(np.float32) / self._full_level(samples))
            samples = (255 * share.clip(0, 1)).round()
        return samples.astype(np.uint8, copy=False)


def _image(mode: str, samples: NDArray[np.uint8]) -> Image.Image:
    rows, columns, _ = samples.shape
    return Image.frombytes(mode, (columns, rows), samples.tobytes())
