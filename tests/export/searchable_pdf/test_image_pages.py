"""An image as a PDF's page: its pixels, its size and its orientation."""

import io
import random
from pathlib import Path

import numpy as np
import pikepdf
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageFilter, ImageOps

from tests.export.searchable_pdf.pages import opened, searchable, word
from tests.fixtures.scans import encode, tiff
from tests.fixtures.searchable import (
    needs_poppler_and_qpdf,
    pdfium_find,
    pdfium_render,
    poppler_render,
    run,
)

pytestmark = needs_poppler_and_qpdf
pillow_heif.register_heif_opener()

HEIC = Path(__file__).parents[2] / "fixtures" / "heic"


def photo(mode="RGB"):
    coarse = Image.frombytes("RGB", (8, 4), random.Random(0).randbytes(96))
    return coarse.resize((400, 200)).filter(ImageFilter.GaussianBlur(4)).convert(mode)


def decoded(data):
    with Image.open(io.BytesIO(data)) as image:
        return ImageOps.exif_transpose(image)


def embedded(data):
    with opened(data) as pdf:
        return pikepdf.PdfImage(pdf.pages[0].Resources.XObject.Scan).as_pil_image().copy()


def difference(one, other):
    assert one.size == other.size
    return np.abs(np.asarray(one.convert("RGB"), int) - np.asarray(other.convert("RGB"))).mean()


PICTURES = [
    *(("PNG", mode, {}) for mode in ("1", "L", "P", "RGB", "RGBA")),
    *(("JPEG", mode, {}) for mode in ("L", "RGB")),
    *(("TIFF", mode, {"compression": "tiff_lzw"}) for mode in ("L", "P", "RGB", "CMYK", "YCbCr")),
    ("TIFF", "1", {"compression": "group4", "strip_size": 500}),
    *((format, "RGB", {}) for format in ("WEBP", "AVIF", "BMP", "GIF", "JPEG2000")),
    ("JPEG2000", "RGB", {"no_jp2": True}),
]


@pytest.mark.parametrize(("format", "mode", "options"), PICTURES)
def test_every_format_keeps_its_pixels(format, mode, options):
    source = encode(photo(mode), format, **options)
    result = searchable(source, [word("Harbour")])
    run("qpdf", result, "--check")
    assert poppler_render(result)
    if format == "JPEG2000" and not options:
        assert difference(pdfium_render(result, 200)[0], decoded(source)) < 1
    else:
        assert difference(embedded(result), decoded(source)) == 0


@pytest.mark.parametrize("name", ["photo", "rotated", "mirrored", "10-bit", "grid"])
def test_a_heic_keeps_its_pixels_and_is_turned_once(name):
    source = (HEIC / f"{name}.heic").read_bytes()
    result, picture = searchable(source), decoded(source)
    assert difference(embedded(result), picture) == 0
    assert difference(pdfium_render(result, 200)[0].resize(picture.size), picture) < 12


@pytest.mark.parametrize(("format", "mode"), [("JPEG", "RGB"), ("JPEG", "CMYK"), ("JPEG2000", "L")])
def test_a_lossy_picture_is_not_compressed_again(format, mode):
    source = encode(photo(mode), format)
    start_of_data = b"\xff\xda" if format == "JPEG" else b"\xff\x90"
    assert source[source.index(start_of_data) :] in searchable(source)


@pytest.mark.parametrize("mode", ["L", "RGB", "YCbCr"])
@pytest.mark.parametrize("strip_size", [20_000, 2**20])
def test_a_tiffs_jpeg_strips_are_joined_and_not_compressed_again(mode, strip_size):
    source = encode(photo(mode), "TIFF", compression="jpeg", strip_size=strip_size)
    result = searchable(source)
    assert b"DCTDecode" in result
    assert len(result) < len(source) + 2500
    assert difference(embedded(result), decoded(source)) == 0
    shown = Image.open(io.BytesIO(run("pdftoppm", result, "-r", "200")))
    for render in (pdfium_render(result, 200)[0], shown):
        assert difference(render.resize((400, 200)), decoded(source)) < 3


@pytest.mark.parametrize("format", ["PNG", "GIF", "WEBP"])
def test_the_paper_shows_through_a_transparent_picture(format):
    picture = Image.new("RGBA", (400, 200), (0, 0, 0, 0))
    picture.paste((255, 0, 0, 255), (200, 0, 400, 200))
    [page] = pdfium_render(searchable(encode(picture, format, lossless=True)))
    assert (page.getpixel((9, 9)), page.getpixel((130, 9))) == ((255, 255, 255), (255, 0, 0))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("format", "options"),
    [("JPEG", {}), ("WEBP", {}), ("AVIF", {}), ("TIFF", {}), ("TIFF", {"compression": "jpeg"})],
)
def test_a_picture_is_upright_and_its_words_with_it(format, options, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    source = encode(photo(), format, exif=exif, dpi=(200, 200), **options)
    result, upright = searchable(source, [word("Harbour", 40, 30)]), decoded(source)
    [page] = pdfium_render(result, 200)
    assert page.size == pytest.approx(upright.size, abs=1)
    assert difference(page.resize(upright.size), upright) < 3
    assert pdfium_find(result, "Harbour") == [pytest.approx((10, 23, 70, 37), abs=1.1)]


@pytest.mark.parametrize(
    ("dpi", "points"),
    [((300, 300), (96, 48)), ((200, 100), (144, 144)), ((1, 1), (144, 72)), ((0, 0), (144, 72))],
)
def test_a_page_has_the_pictures_true_size(dpi, points):
    source = tiff([photo("1"), photo("1")], dpi=dpi)
    with opened(searchable(source, count=2, numbers=[2])) as pdf:
        assert [tuple(page.MediaBox)[2:] for page in pdf.pages] == [points]


def test_a_page_is_never_larger_than_viewers_allow():
    with opened(searchable(encode(Image.new("1", (20_000, 100)), dpi=(50, 50)))) as pdf:
        assert tuple(pdf.pages[0].MediaBox)[2:] == (14_400, 72)
