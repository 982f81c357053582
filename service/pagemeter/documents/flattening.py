"""Decodes an image into opaque, square, 8-bit pixels. This runs in a worker."""

import math
from typing import Final

import numpy as np
from PIL import ExifTags, Image, TiffImagePlugin

# A transparent image with nothing darker than this, of 255, was drawn for a dark background.
LIGHT_INK_LEVEL_MIN: Final = 220
# A fax has 204 by 98 dots an inch, or 196, or 391. Any wider gap is a wrong label.
STRETCH_MAX: Final = 2.5
# The EXIF orientations that swap width and height.
SIDEWAYS_ORIENTATIONS: Final = (5, 6, 7, 8)

_MIN_IS_WHITE: Final = 0


def flatten(image: Image.Image) -> Image.Image:
    """Grey or RGB. Pillow applies a TIFF's orientation as it loads it, but no other format's."""
    stretch = pixel_aspect(image) if isinstance(image, TiffImagePlugin.TiffImageFile) else 1
    flat = opaque(image)
    if stretch == 1:
        return flat
    size = round(flat.width * max(1, 1 / stretch)), round(flat.height * max(1, stretch))
    return flat.resize(size, Image.Resampling.BICUBIC)


def pixel_aspect(image: TiffImagePlugin.TiffImageFile) -> float:
    """A pixel's height over its width, as a viewer shows it."""
    across, down = stated_dpi(image)
    if image.tag_v2.get(ExifTags.Base.Orientation) in SIDEWAYS_ORIENTATIONS:
        across, down = down, across
    return across / down if 0 < down < math.inf else 1


def stated_dpi(image: Image.Image) -> tuple[float, float]:
    """Across and down the stored pixels. If the two are too far apart, both are the first."""
    across, down = map(float, image.info.get("dpi") or image.info.get("resolution") or (1, 1))
    return across, down if across < STRETCH_MAX * down < STRETCH_MAX**2 * across else across


def is_negative(image: Image.Image) -> bool:
    """Pillow inverts a min-is-white TIFF only if it has at most eight bits."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile) or not image.mode.startswith(
        ("I", "F")
    ):
        return False
    return image.tag_v2.get(TiffImagePlugin.PHOTOMETRIC_INTERPRETATION) == _MIN_IS_WHITE


def opaque(image: Image.Image) -> Image.Image:
    """A plain `convert` blanks transparent, 16-bit and floating-point images."""
    image.load()
    if image.mode.startswith(("I", "F")):
        levels = np.asarray(image)
        if image.mode == "F":
            light = np.nan_to_num(levels).clip(0)
            grey = (light / (light.max() or 1) * 255).astype(np.uint8)
        else:
            # Scanners often fill only 10 or 12 of the 16 bits.
            spare_bits = max(0, int(levels.max()).bit_length() - 8)
            grey = (levels >> spare_bits).astype(np.uint8)
        if "transparency" in image.info:
            grey[levels == image.info["transparency"]] = 255
        return Image.fromarray(~grey if is_negative(image) else grey)
    if image.has_transparency_data:
        ink = image if image.mode == "RGBA" else image.convert("RGBA")
        canvas = Image.new("L", image.size, "white")
        canvas.paste(ink, mask=ink)
        if np.asarray(canvas).min() >= LIGHT_INK_LEVEL_MIN:
            canvas = Image.new("L", image.size, "black")
            canvas.paste(ink, mask=ink)
        return canvas
    if image.mode in ("L", "RGB"):
        return image
    return image.convert("L" if image.mode == "1" else "RGB")
