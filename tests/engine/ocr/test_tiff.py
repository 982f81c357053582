import pytest
from PIL import Image

from pagemeter.errors import Code, Problem
from tests.fixtures.scans import text_image, tiff

pytestmark = pytest.mark.anyio

WORDS = "Quarterly report"
PAGE = text_image(WORDS)
INK = PAGE.point(lambda level: 255 * (level > 127), "1")

SAVED = {
    "Group 4": tiff([INK], compression="group4"),
    "a fax of 204 by 98 dots": tiff([INK.resize((640, 100))], compression="group3", dpi=(204, 102)),
    "JPEG inside": tiff([PAGE.convert("RGB")], compression="jpeg"),
    "CMYK": tiff([PAGE.convert("CMYK")], compression="tiff_lzw"),
    "16 bits": tiff([PAGE.convert("I").point(lambda level: level * 257).convert("I;16")]),
    "floating point": tiff([PAGE.convert("F").point(lambda level: level / 255)]),
    "stored sideways": tiff([PAGE.transpose(Image.Transpose.ROTATE_90)], tiffinfo={274: 6}),
    "sideways and packed": tiff(
        [INK.transpose(Image.Transpose.ROTATE_90)], tiffinfo={274: 6}, compression="group4"
    ),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=list(SAVED))
async def test_a_tiff_reads_as_a_viewer_shows_it(read, data):
    [page] = await read(data)
    assert (page.text, page.width, page.height) == (WORDS, *PAGE.size)
    assert page.lines[0].box[:2] == pytest.approx((32, 36), abs=14)


async def test_chosen_frames_are_read(read):
    data = tiff([text_image(word) for word in ("First", "Second", "Third")])
    assert [(p.number, p.text) for p in await read(data, 3, [1, 3])] == [(1, "First"), (3, "Third")]


async def test_a_corrupt_frame_is_the_documents_fault(read):
    data = tiff([PAGE], compression="tiff_adobe_deflate")
    with pytest.raises(Problem) as refused:
        await read(data[:20] + bytes(200) + data[220:])
    assert refused.value.code is Code.UNREADABLE_DOCUMENT
