"""HEIC and WebP. Bands are cut from the decoder's own buffer, which Pillow would copy whole.

Each library is imported where it is used, so that a worker loads only those that it needs.
"""

import io
import math
from typing import Any, Final

import numpy as np
from PIL import Image

from pagemeter.documents.decoders.picture import Band, Picture
from pagemeter.documents.decoders.pillow import PillowPicture
from pagemeter.documents.heif import verify_hevc

# By chroma subsampling.
_SAMPLES_PER_PIXEL: Final = {420: 1.5, 422: 2, 444: 3}


class HeicPicture(Picture):
    """libheif applies the container's rotation and mirroring, which override EXIF's."""

    is_lossy = True

    def __init__(self, data: bytes) -> None:
        import pillow_heif

        options = pillow_heif.options
        options.THUMBNAILS = options.DEPTH_IMAGES = options.AUX_IMAGES = False
        options.DECODE_THREADS = 1  # There is already a worker for each core.
        file = pillow_heif.open_heif(io.BytesIO(data), remove_stride=False)
        self._data, self._image = data, file[file.primary_index]
        self.size, self.profile = self._image.size, self._image.info.get("icc_profile")

    @property
    def decoding_bytes(self) -> int:
        """libheif holds the coded planes, a copy in 8 bits if they have more, and the result."""
        info: dict[str, Any] = self._image.info
        channels, has_alpha = Image.getmodebands(self._image.mode), self._image.has_alpha
        samples = min(channels, _SAMPLES_PER_PIXEL.get(info.get("chroma", 420), 3) + has_alpha)
        planes = 3 * samples if info["bit_depth"] > 8 else samples
        return round(math.prod(self.size) * (planes + channels))

    def load(self, downscale: int = 1) -> int:
        self._image.load()
        self.size = self._image.size  # The coded picture may differ from its header.
        return 1

    def verify(self) -> None:
        verify_hevc(self._data)
        self.load()

    def band(self, top: int, rows: int) -> Band:
        mode, stride = self._image.mode, self._image.stride
        data = memoryview(self._image.data)[top * stride : (top + rows) * stride]
        return Band.of(Image.frombytes(mode, (self.size[0], rows), data, "raw", mode, stride))

    def close(self) -> None:
        del self._image


class WebpPicture(PillowPicture):
    """Pillow reads only its headers."""

    def __init__(self, data: bytes) -> None:
        super().__init__(data, "WEBP")

    def load(self, downscale: int = 1) -> int:
        import imagecodecs

        self._pixels = imagecodecs.webp_decode(self._data)
        return 1

    def band(self, top: int, rows: int) -> Band:
        return Band.of(Image.fromarray(self._pixels[top : top + rows]))

    def close(self) -> None:
        super().close()
        self._pixels = np.empty(0, np.uint8)
