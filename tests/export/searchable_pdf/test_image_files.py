"""Of an image's file, a PDF gets the pixels and a sound color profile, and nothing else."""

import io
import struct
import zlib
from itertools import count

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from pagemeter.datamodel.document import Document
from pagemeter.documents.counting import validate
from pagemeter.documents.excerpt import excerpt
from pagemeter.documents.raster import decode_image
from pagemeter.documents.sniff import sniff
from tests.export.searchable_pdf.pages import opened, searchable
from tests.fixtures.scans import encode
from tests.fixtures.searchable import everything_in, needs_poppler_and_qpdf, pdfium_render, run

pytestmark = needs_poppler_and_qpdf
pillow_heif.register_heif_opener()

SECRET = b"SECRET"
PICTURE = Image.new("RGB", (64, 48), "white")
PICTURE.paste((200, 30, 30), (0, 0, 32, 24))
PICTURE.paste((0, 0, 0), (0, 24, 32, 48))


def shown(source):
    """The page as PDFium and Poppler draw it."""
    validate(Document(source, sniff(source), 1))
    result = searchable(source)
    run("qpdf", result, "--check")
    assert SECRET not in everything_in(result)
    poppler = Image.open(io.BytesIO(run("pdftoppm", result, "-r", "200")))
    pages = pdfium_render(result, 200)[0], poppler
    return np.array([page.convert("RGB").resize((8, 6), Image.NEAREST) for page in pages], int)


def alike(one, other):
    return np.abs(one - other).max() < 12


def profile(space=b"RGB ", device_class=b"mntr", version=4, swapped=False):
    """sRGB or its grey, with a private tag. `swapped` exchanges red and green."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    table = struct.iter_unpack(">4s2I", srgb[132 : 132 + 12 * srgb[131]])
    tags = {name: srgb[at : at + size] for name, at, size in table}
    tags[b"dmdd"] = tags[b"desc"] = tags[b"priv"] = b"text\0\0\0\0SECRET\0\0"
    if space == b"GRAY":
        tags[b"kTRC"] = tags[b"rTRC"]
    if swapped:
        tags[b"rXYZ"], tags[b"gXYZ"] = tags[b"gXYZ"], tags[b"rXYZ"]
    start, table, body = 132 + 12 * len(tags), b"", b""
    for name, data in tags.items():
        table += struct.pack(">4s2I", name, start + len(body), len(data))
        body += data + bytes(-len(data) % 4)
    header = struct.pack(">I4xB3x4s4s", start + len(body), version, device_class, space)
    return header + srgb[20:100] + SECRET.ljust(28) + len(tags).to_bytes(4) + table + body


def metadata():
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "SECRET"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "SECRET"
    (text := PngImagePlugin.PngInfo()).add_text("Place", "SECRET")
    common = {"exif": exif.tobytes(), "xmp": b"<x>SECRET</x>", "comment": SECRET}
    return common | {"pnginfo": text, "icc_profile": profile()}


FORMATS = {
    **{name: (name, "RGB", {}) for name in ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "GIF", "BMP")},
    "progressive JPEG": ("JPEG", "RGB", {"progressive": True, "restart_marker_blocks": 1}),
    "JPEG in RGB": ("JPEG", "RGB", {"keep_rgb": True}),
    "CMYK JPEG": ("JPEG", "CMYK", {}),
    "grey JPEG": ("JPEG", "L", {}),
    "MPO": ("MPO", "RGB", {"save_all": True, "append_images": [PICTURE.rotate(180)]}),
    **{f"{mode} PNG": ("PNG", mode, {}) for mode in ("1", "L", "P", "RGBA")},
    **{f"{mode} TIFF": ("TIFF", mode, {}) for mode in ("1", "L", "P", "RGB", "CMYK")},
    "JP2": ("JPEG2000", "RGB", {"tile_size": (32, 32)}),
    "codestream": ("JPEG2000", "RGB", {"no_jp2": True}),
}


def build(name, **more):
    format, mode, options = FORMATS[name]
    return encode(PICTURE.convert(mode, dither=Image.Dither.NONE), format, **options | more)


@pytest.mark.parametrize("name", FORMATS)
def test_metadata_and_appended_data_are_left_out(name):
    appended = b"\0\0\0\x0efreeSECRET" + encode(PICTURE, "JPEG", comment=SECRET)
    assert alike(shown(build(name, **metadata()) + appended), shown(build(name)))


def segment(marker, body=SECRET):
    return bytes((0xFF, marker)) + (len(body) + 2).to_bytes(2) + body


def test_a_jpeg_loses_every_extra_segment_wherever_it_stands():
    plain, thumbnail = build("progressive JPEG"), encode(PICTURE, "JPEG", comment=SECRET)
    extras = b"".join(segment(marker, thumbnail) for marker in (*range(0xE0, 0xF0), 0xFE))
    extras += segment(0xE0, b"JFIF\0\1\1\0\0\1\0\1\2\1" + SECRET) + SECRET + b"\xff"
    extras += segment(0xEE, b"Adobe\0\x64\0\0\0\0\1" + SECRET)
    assert alike(shown(plain.replace(b"\xff\xda", extras + b"\xff\xda")), shown(plain))


def test_a_tiffs_jpeg_strip_loses_its_comment():
    plain = encode(PICTURE.convert("L"), "JPEG", comment=SECRET)
    source = grey_tiff(plain + SECRET, {258: 8, 259: 7, 262: 1})
    assert b"DCTDecode" in searchable(source)
    assert alike(shown(source), shown(plain))


def chunk(kind, body):
    return len(body).to_bytes(4) + kind + body + zlib.crc32(kind + body).to_bytes(4)


@pytest.mark.parametrize("hidden", ["further rows", "after the data", "palette", "after the end"])
def test_a_png_loses_data_that_decoders_ignore(hidden):
    plain, pixels = build("PNG"), np.asarray(PICTURE)
    rows = b"".join(b"\0" + row.tobytes() for row in pixels)
    data, end = chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    rest = {
        "further rows": chunk(b"IDAT", zlib.compress(rows + SECRET, 0)) + end,
        "after the data": data + chunk(b"IDAT", SECRET) + end,
        "palette": chunk(b"PLTE", SECRET) + data + end,
        "after the end": data + end + chunk(b"IDAT", SECRET) + end,
    }
    assert alike(shown(plain[:33] + rest[hidden]), shown(plain))


def box(kind, body):
    return (8 + len(body)).to_bytes(4) + kind + body


def jp2(color=None, extra=b""):
    plain = encode(PICTURE, "JPEG2000")
    start, end = plain.index(b"colr") - 4, plain.index(b"jp2c") - 4
    color = box(b"colr", b"\2\0\0" + color) if color else plain[start:end]
    return plain[:32] + box(b"jp2h", plain[40:start] + color + extra) + extra + plain[end:]


def test_a_jp2_loses_its_boxes_and_its_tiles_comments():
    source = jp2(extra=box(b"xml ", SECRET) + box(b"uuid", bytes(16) + SECRET))
    header, codestream = source.split(b"jp2c")
    at, comment = codestream.index(b"\xff\x90"), segment(0x64, b"\0\1" + SECRET)
    length = int.from_bytes(codestream[at + 6 : at + 10]) + len(comment)
    tile = length.to_bytes(4) + codestream[at + 10 : at + 12] + comment + codestream[at + 12 :]
    source = header[:-4] + box(b"jp2c", codestream[: at + 6] + tile)
    assert b"JPXDecode" in searchable(source)
    assert alike(shown(source), shown(jp2()))


def test_erased_pixels_lose_their_color():
    erased = PICTURE.copy()
    erased.putalpha(Image.linear_gradient("L").resize(PICTURE.size).point(lambda n: n * (n > 127)))
    with opened(searchable(encode(erased))) as pdf:
        colors = pdf.pages[0].Resources.XObject.Scan.read_bytes()
    assert set(colors[: 3 * 64 * 20]) == {255}
    assert colors[-3 * 64 :][:3] == bytes(3)


@pytest.mark.parametrize("version", [2, 4])
@pytest.mark.parametrize("name", ["JPEG", "PNG", "P PNG", "RGBA PNG", "WEBP", "RGB TIFF", "JP2"])
def test_a_sound_profile_still_gives_the_colors(name, version):
    swapped = profile(version=version, swapped=True)
    pages = shown(jp2(swapped) if name == "JP2" else build(name, icc_profile=swapped))
    for red, green, _ in pages[:, 1, 1]:
        assert green > red + 100


def test_a_grey_profile_is_kept_for_a_grey_picture():
    source = build("grey JPEG", icc_profile=profile(b"GRAY"))
    assert b"ICCBased" in searchable(source)
    assert alike(shown(source), shown(build("grey JPEG")))


BAD_PROFILES = {
    "junk": SECRET * 100,
    "cut off": profile()[:400],
    "without its data": profile()[:300].ljust(len(profile()), b"\0"),
    "wrong primaries": profile().replace(b"XYZ \0\0\0\0\0\0", b"XYZ \0\0\0\0\xff\xff"),
    "grey": profile(b"GRAY"),
    "RGB": profile(),
    "CMYK": profile(b"CMYK"),
    "a device link": profile(device_class=b"link"),
    "Lab": ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes(),
}


@pytest.mark.parametrize(
    "name", ["JPEG", "grey JPEG", "CMYK JPEG", "L PNG", "P PNG", "1 TIFF", "WEBP", "JP2"]
)
def test_a_damaged_or_unfit_profile_changes_nothing(name):
    plain = jp2() if name == "JP2" else build(name)
    [expected] = pdfium_render(searchable(plain))
    for fault, bad in BAD_PROFILES.items():
        result = searchable(jp2(bad) if name == "JP2" else build(name, icc_profile=bad))
        assert alike(np.asarray(pdfium_render(result)[0], int), np.asarray(expected)), fault
        assert fault in ("grey", "RGB") or b"ICCBased" not in result, fault


def grey_tiff(strip, tags, order="<"):
    tags = {256: PICTURE.width, 257: PICTURE.height, 273: 8, 279: len(strip)} | tags
    entries = [struct.pack(f"{order}HHIH2x", tag, 3, 1, tags[tag]) for tag in sorted(tags)]
    start = (b"II*\0" if order == "<" else b"MM\0*") + struct.pack(f"{order}I", 8 + len(strip))
    return start + strip + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)


def deep_tiffs():
    light = np.asarray(PICTURE.convert("L")).astype(np.uint16)
    for order in "<>":
        dark = ((255 - light) * 257).astype(f"{order}u2")
        yield grey_tiff(dark.tobytes(), {258: 16, 262: 0}, order)
        deflated = zlib.compress(dark.tobytes())
        yield grey_tiff(deflated, {258: 16, 259: 8, 262: 0}, order)
    yield grey_tiff((light * 257).tobytes(), {258: 16, 262: 1})
    yield grey_tiff((1 - light / 255).astype("<f4").tobytes(), {258: 32, 262: 0, 339: 3})
    yield grey_tiff(bytes.fromhex("".join(f"{n:02x}0" for n in light.flat)), {258: 12, 262: 1})


@pytest.mark.parametrize("source", list(deep_tiffs()), ids=count())
def test_a_deep_tiff_is_a_positive_in_the_pdf_for_ocr_and_for_a_provider(source):
    document, grey = Document(source, sniff(source), 2), np.asarray(PICTURE.convert("L"), int)
    assert alike(shown(source), shown(build("L PNG")))
    assert alike(decode_image(document, 1).pixels[..., 0], grey)
    with opened(excerpt(document, [1], 10**6).data) as sent:
        assert alike(
            np.frombuffer(sent.pages[0].Resources.XObject.Im0.read_bytes(), "u1"), grey.flat
        )
