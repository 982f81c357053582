import struct

import numpy as np
import pytest
from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents import heif
from pagemeter.documents.counting import count, validate
from pagemeter.documents.excerpt import excerpt
from pagemeter.documents.raster import decode_image
from pagemeter.errors import Code, Problem
from tests.fixtures.huge import box
from tests.fixtures.pictures import NOTE, PLAIN, VARIANTS, heic
from tests.fixtures.scans import encode

PICTURES = PLAIN | VARIANTS
PIXELS = NOTE.width * NOTE.height


def checked(data, pixels_max=PIXELS):
    document = Document(data, *count(data, pixels_max))
    validate(document)
    return document


def assert_shows_the_note(document):
    page = decode_image(document, 1)
    assert (document.page_count, page.width, page.height) == (1, *NOTE.size)
    assert np.abs(page.pixels[..., 1].astype(int) - np.asarray(NOTE)).max() < 128


@pytest.mark.parametrize("name", PICTURES)
def test_picture_is_one_upright_page(name):
    assert_shows_the_note(checked(PICTURES[name]))


@pytest.mark.parametrize("name", PICTURES)
def test_remote_server_gets_a_format_that_it_takes(name):
    sent = excerpt(checked(PICTURES[name]), [1], bytes_max=10**6)
    assert sent.format in (Format.PNG, Format.JPEG)
    assert checked(sent.data) == sent
    assert_shows_the_note(sent)


@pytest.mark.parametrize(
    "options",
    [{}, {"tile_size": (1024, 1024)}, pytest.param({"num_resolutions": 1}, marks=pytest.mark.slow)],
)
@pytest.mark.slow
def test_large_jpeg_2000_keeps_its_size_and_its_ink(options):
    image = Image.new("L", (7073, 7071), "white")
    image.paste(0, (6000, 6000, 7000, 7000))
    page = decode_image(Document(encode(image, "JPEG2000", **options), Format.JP2, 1), 1)
    assert (page.width, page.height, page.pixels.shape) == (7073, 7071, (3536, 3537, 3))
    assert (page.pixels[2990, 2990, 0], page.pixels[3010, 3010, 0]) == (255, 0)


def test_conversion_that_cannot_fit_is_too_large():
    with pytest.raises(Problem) as refused:
        excerpt(checked(PLAIN["bmp"]), [1], bytes_max=100)
    assert refused.value.code is Code.DOCUMENT_TOO_LARGE


@pytest.mark.parametrize("name", [*PLAIN, "grid HEIC"])
def test_pixel_limit_holds(name):
    with pytest.raises(Problem) as refused:
        count(PICTURES[name], PIXELS - 1)
    assert refused.value.code is Code.DOCUMENT_TOO_LARGE


@pytest.mark.parametrize("share", [0.05, 0.5, 0.9])
@pytest.mark.parametrize("name", [*PLAIN, "grid HEIC", "tiled JP2"])
def test_picture_that_is_cut_off_is_unreadable(name, share):
    data = PICTURES[name]
    with pytest.raises(Problem, match="damaged or cut off"):
        checked(data[: int(len(data) * share)])


def test_tiles_that_were_never_written_are_unreadable():
    data = heic("grid")
    with pytest.raises(Problem, match="damaged or cut off"):
        checked(data[:-200] + bytes(200))


ANIMATIONS = {
    **{
        format: encode(NOTE, format, save_all=True, append_images=[NOTE.rotate(180)], speed=10)
        for format in ("GIF", "AVIF")
    },
    "HEIC": heic("photo").replace(b"mif1", b"msf1", 1),
}


@pytest.mark.parametrize("name", ANIMATIONS)
def test_animation_is_refused(name):
    with pytest.raises(Problem, match="animated"):
        count(ANIMATIONS[name], PIXELS)


def test_collection_is_refused():
    with pytest.raises(Problem, match="collection of 2 pictures"):
        count(heic("collection"), PIXELS)


def item(number, kind=b"hvc1", flags=0):
    return box(b"infe", struct.pack(">B2xBH2x4sx", 2, flags, number, kind))


def reference(kind, source, *targets):
    ids = struct.pack(f">{2 + len(targets)}H", source, len(targets), *targets)
    return box(b"iref", bytes(4), box(kind, ids))


def group(kind, *members):
    ids = struct.pack(f">4x{2 + len(members)}I", 99, len(members), *members)
    return box(b"grpl", box(kind, ids))


LAYOUTS = {
    "depth map": ([item(2)], reference(b"auxl", 2, 1), 1),
    "hidden gain map": ([item(2, flags=1)], b"", 1),
    "gain map": ([item(2), item(3, b"tmap")], reference(b"dimg", 3, 1, 2), 1),
    "alternative": ([item(2, b"av01")], group(b"altr", 1, 2), 1),
    "spatial photo": ([item(2), item(3)], group(b"ster", 2, 3), 1),
    "burst": ([item(2), item(3)], group(b"brst", 1, 2, 3), 3),
    "second picture with a thumbnail": ([item(2, b"av01"), item(3)], reference(b"thmb", 3, 2), 2),
}


@pytest.mark.parametrize(("items", "links", "pictures"), LAYOUTS.values(), ids=list(LAYOUTS))
def test_only_pictures_of_their_own_are_counted(items, links, pictures):
    primary = box(b"pitm", struct.pack(">4xH", 1))
    item_info = box(b"iinf", struct.pack(">4xH", 1 + len(items)), item(1), *items)
    assert heif.count_pictures(box(b"meta", bytes(4), primary, item_info, links)) == pictures
