"""However a TIFF stores a picture, it gives the same pixels for OCR and in a searchable PDF."""

import io
import struct
from itertools import product

import numpy as np
import pytest
import tifffile
from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.counting import count
from pagemeter.documents.decoders import picture
from pagemeter.documents.raster import decode_image
from pagemeter.errors import Code, Problem
from tests.export.searchable_pdf.pages import searchable
from tests.fixtures.scans import encode, text_image, tiff
from tests.fixtures.searchable import pdfium_render

# Its size is no multiple of a strip or a tile. Fifteenths fit both four bits and eight.
PAGE = text_image("Paid", size=(75, 50), font_size=20)
GREY = np.asarray(PAGE)[..., None] // 17 / 15
COLOR = np.dstack([GREY, GREY, np.maximum(GREY, 0.6)])
SHOWN_AND_STORED = {
    "minisblack": (GREY, GREY),
    "miniswhite": (GREY, 1 - GREY),
    "rgb": (COLOR, COLOR),
    "separated": (COLOR, np.dstack([1 - COLOR, 0 * GREY])),
}
STORAGE = [
    {"byteorder": order, "is_planar": is_planar, **pieces}
    for order, is_planar, pieces in product(
        "<>",
        (False, True),
        ({"rowsperstrip": 7}, {"tile": (32, 32), "compression": "lzw", "predictor": True}),
    )
]


def write(samples, is_planar=False, **options):
    if samples.shape[2] == 1:
        samples = samples[..., 0]
    elif is_planar:
        samples, options["planarconfig"] = np.moveaxis(samples, 2, 0), "separate"
    else:
        options["planarconfig"] = "contig"
    tifffile.imwrite(file := io.BytesIO(), samples, metadata=None, **options)
    return file.getvalue()


def levels(shares, dtype):
    if np.dtype(dtype).kind == "f":
        return shares.astype(dtype)
    return (shares * np.iinfo(dtype).max).round().astype(dtype)


def seen(data, number=1):
    document = Document(data, *count(data, 10**8))
    return decode_image(document, number).pixels[..., ::-1].astype(int)


def printed(data):
    page = np.asarray(pdfium_render(searchable(data), 200)[0].convert("RGB"), int)
    return page[: PAGE.height, : PAGE.width]


@pytest.mark.parametrize("extra", [None, "unassalpha", "assocalpha", "unspecified"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("photometric", SHOWN_AND_STORED)
def test_every_layout_gives_the_same_pixels(photometric, dtype, extra):
    shown, stored = SHOWN_AND_STORED[photometric]
    if extra:
        alpha = np.ones_like(GREY)
        alpha[:5], alpha[5:25] = 0, 0.6
        if extra != "unspecified":
            stored, shown = np.where(alpha, stored, 1 - stored), shown * alpha + 1 - alpha
        stored = np.dstack([stored * alpha if extra == "assocalpha" else stored, alpha])
    for storage in STORAGE:
        extras = [extra] if extra else None
        data = write(levels(stored, dtype), photometric=photometric, extrasamples=extras, **storage)
        assert np.abs(seen(data) - 255 * shown).max() <= 2, storage
    # Viewers show CMYK as a press would print it.
    assert np.abs(printed(data) - 255 * shown).mean() < (12 if photometric == "separated" else 4)


INK = GREY < 0.5
RAMP = np.tile(np.arange(256, dtype="u2") * 257, (3, 1))
OTHERS = {
    **{name: write(levels(GREY, "u1"), compression=name) for name in ("zstd", "lzma", "packbits")},
    "4 bits": write((GREY * 15).round().astype("u1"), bitspersample=4),
    "12 bits": write((GREY * 4095).round().astype("u2"), bitspersample=12),
    "32 bits": write(levels(GREY, "u4")),
    "signed": write(levels(GREY, "i2")),
    "palette": write(levels(GREY, "u1"), colormap=RAMP),
    "BigTIFF": write(levels(GREY, "u2"), bigtiff=True, byteorder=">"),
    "JPEG tiles": write(levels(GREY.repeat(3, 2), "u1"), compression="jpeg", tile=(32, 32)),
    "YCbCr": tiff([PAGE.convert("YCbCr")]),
    "Lab": tiff([PAGE.convert("RGB").convert("LAB")]),
    "CMYK JPEG": tiff([PAGE.convert("CMYK")], compression="jpeg"),
}


@pytest.mark.parametrize("name", OTHERS)
def test_other_depths_codecs_and_colors(name):
    assert np.abs(seen(OTHERS[name]) - 255 * GREY).mean() < 2
    assert np.abs(printed(OTHERS[name]) - 255 * GREY).mean() < 6


@pytest.mark.parametrize("storage", [{}, {"tile": (32, 32), "compression": "zlib"}])
@pytest.mark.parametrize(("photometric", "bits"), [("miniswhite", INK), ("minisblack", ~INK)])
def test_one_bit(photometric, bits, storage):
    assert (seen(write(bits, photometric=photometric, **storage)) == 255 * ~INK).all()


@pytest.mark.parametrize("storage", STORAGE)
def test_bands_need_not_end_where_strips_or_tiles_do(storage):
    noise = np.random.default_rng(0).integers(0, 256, (150, picture.BAND_PIXELS // 100, 3), "u1")
    data = write(noise, photometric="rgb", **storage | {"compression": None, "predictor": None})
    assert (seen(data) == noise).all()


def by_hand(pixels, tags):
    tags = {256: PAGE.width, 257: PAGE.height, 258: 8, 273: 8, 279: len(pixels)} | tags
    entries = b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in sorted(tags))
    header = b"II*\0" + struct.pack("<I", 8 + len(pixels))
    return header + pixels + struct.pack("<H", len(tags)) + entries + bytes(4)


def test_old_style_jpeg():
    jpeg = encode(PAGE.convert("RGB"), "JPEG", quality=95)
    scan = jpeg.index(b"\xff\xda") + 14
    tags = {259: 6, 262: 6, 273: 8 + scan, 277: 3, 279: len(jpeg) - scan, 513: 8, 514: len(jpeg)}
    assert np.abs(seen(by_hand(jpeg, tags)) - 255 * GREY).mean() < 2


def test_a_strip_that_states_no_length():
    assert (seen(by_hand(PAGE.tobytes(), {262: 1, 279: 0}))[..., 0] == np.asarray(PAGE)).all()


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "packbits"])
def test_a_last_strip_that_is_padded(compression):
    padded = np.pad(levels(GREY, "u1"), ((0, 14), (0, 0), (0, 0)))
    file = io.BytesIO(write(padded, compression=compression, rowsperstrip=32))
    with tifffile.TiffFile(file) as written:
        written.pages[0].tags["ImageLength"].overwrite(PAGE.height)
    assert (seen(file.getvalue()) == levels(GREY, "u1")).all()


def test_a_predictor_without_compression_is_ignored():
    assert (seen(by_hand(PAGE.tobytes(), {262: 1, 317: 2}))[..., 0] == np.asarray(PAGE)).all()


@pytest.mark.parametrize(
    "tags", [{257: 2 * PAGE.height, 262: 1}, {256: PAGE.width // 3, 277: 3}], ids=["rows", "colors"]
)
def test_a_frame_that_does_not_match_its_tags_is_damage(tags):
    with pytest.raises(Problem, match="damaged or cut off"):
        seen(by_hand(PAGE.tobytes(), tags))


def test_line_noise_spoils_only_its_own_rows_of_a_fax():
    ink = text_image("The first line", "and the second").convert("1", dither=Image.Dither.NONE)
    data = tiff([ink], compression="group3")
    assert (seen(data[:600] + b"\x55\0\x13" + data[603:]) != seen(data)).mean() < 0.05


def test_a_fax_after_a_frame_of_another_kind():
    first = write(levels(np.dstack([GREY, GREY]), "u2"), photometric="minisblack")
    data = bytearray(first + encode(Image.fromarray(~INK[..., 0]), "TIFF", compression="group4"))
    with tifffile.TiffFile(io.BytesIO(data[len(first) :])) as fax:
        page = fax.pages[0]
        struct.pack_into("<I", data, len(first) + page.tags[273].valueoffset, len(first) + 8)
    link = 10 + 12 * data[8]
    struct.pack_into("<I", data, link, len(first) + page.offset)
    assert (seen(bytes(data), 2) == 255 * ~INK).all()


@pytest.mark.parametrize(
    "tags", [{256: 16_000, 257: 16_000, 258: 16, 277: 4}, {322: 2**20, 323: 2**20}]
)
def test_a_strip_or_tile_that_no_worker_can_hold_is_refused_as_it_is_counted(tags):
    with pytest.raises(Problem, match="1,200 MB to decode") as refused:
        count(by_hand(b"\0", tags), 280_000_000)
    assert refused.value.code is Code.DOCUMENT_TOO_LARGE


def test_the_same_pixels_in_small_strips_are_counted():
    tags = {256: 16_000, 257: 16_000, 258: 16, 277: 4, 278: 64}
    assert count(by_hand(b"\0", tags), 280_000_000) == (Format.TIFF, 1)
