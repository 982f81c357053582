"""What every decoder gives. Pixels come in bands, so that no step copies a huge image whole."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Final, NamedTuple, Self

import numpy as np
from PIL import Image

# A band's copies stay in the processor's cache, and are small enough for the allocator to reuse.
BAND_PIXELS: Final = 500_000
# A fax has 204 by 98 dots an inch, or 196, or 391. Any wider gap is a wrong label.
STRETCH_MAX: Final = 2.5
# The EXIF orientations that swap width and height.
SIDEWAYS_ORIENTATIONS: Final = (5, 6, 7, 8)

_MODES: Final = ("1", "L", "P", "I;16", "F", "RGB", "CMYK")


class Band(NamedTuple):
    """Consecutive rows of a picture."""

    pixels: Image.Image
    """In one of the modes 1, L, P, I;16, F, RGB and CMYK."""
    alpha: Image.Image | None = None
    """In mode L. The pixels are not premultiplied by it."""

    @classmethod
    def of(cls, image: Image.Image) -> Self:
        if not image.has_transparency_data:
            return cls(image if image.mode in _MODES else image.convert("RGB"))
        if image.mode == "I;16":
            is_opaque = np.asarray(image) != image.info["transparency"]
            return cls(image, Image.fromarray(is_opaque).convert("L"))
        mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
        image = image.convert(f"{mode}A")
        return cls(image.convert(mode), image.getchannel("A"))


class Picture(ABC):
    """One page of an image file."""

    size: tuple[int, int]
    """Before `orientation` is applied."""
    resolution: tuple[float, float] = (1, 1)
    """As the file states it, in dots an inch across and down."""
    profile: object = None
    """Whatever the file holds in an ICC profile's place."""
    is_lossy = False
    is_negative = False
    """Whether its levels, in mode I;16 or F, run from white to black."""

    @property
    def orientation(self) -> int:
        """As EXIF numbers them."""
        return 1

    @property
    def dpi(self) -> tuple[float, float]:
        """Across and down. If the stated two are too far apart, both are the first."""
        across, down = map(float, self.resolution)
        is_plausible = across < STRETCH_MAX * down and down < STRETCH_MAX * across
        return across, down if is_plausible else across

    @property
    def pixel_aspect(self) -> float:
        """A stored pixel's height over its width, by `dpi`."""
        across, down = self.dpi
        return across / down if 0 < down < math.inf else 1

    @property
    def is_animated(self) -> bool:
        return False

    @property
    def decoding_bytes(self) -> int:
        """About how much memory the decoder holds at once."""
        return 4 * math.prod(self.size)

    def load(self, downscale: int = 1) -> int:
        """Call it before any band. Return by how much the bands are reduced, up to `downscale`."""
        return 1

    def verify(self) -> None:
        """Raise if the file is damaged. The picture is of no use afterwards."""
        self.load()

    @abstractmethod
    def band(self, top: int, rows: int) -> Band: ...

    @abstractmethod
    def close(self) -> None:
        """Free the decoder's memory."""

    def bands(self, reduced_by: int = 1, row_multiple: int = 1) -> Iterator[Band]:
        """`reduced_by` is what `load` returned."""
        width, height = reduce_size(self.size, reduced_by)
        rows = row_multiple * math.ceil(BAND_PIXELS / width / row_multiple)
        for top in range(0, height, rows):
            yield self.band(top, min(rows, height - top))

    def whole(self) -> Image.Image:
        """The pixels in their own mode, without their alpha."""
        return stack((band.pixels for band in self.bands()), self.size)


def reduce_size(size: tuple[int, int], factor: int) -> tuple[int, int]:
    return math.ceil(size[0] / factor), math.ceil(size[1] / factor)


def stack(bands: Iterable[Image.Image], size: tuple[int, int]) -> Image.Image:
    """The result has none of the bands' metadata."""
    whole, top = None, 0
    for band in bands:
        if whole is None:
            whole = Image.new(band.mode, size, None)
            if palette := band.getpalette():
                whole.putpalette(palette)
        whole.paste(band, (0, top))
        top += band.height
    assert whole is not None
    assert top == whole.height
    return whole
