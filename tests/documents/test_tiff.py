import io
import struct

import pypdfium2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.counting import count
from pagemeter.documents.excerpt import excerpt
from pagemeter.documents.tiff import find_pages
from pagemeter.errors import Code, Problem
from tests.fixtures.scans import tiff

PAGE = Image.new("L", (40, 60), "white")
THREE = tiff([PAGE] * 3)


def directories(data):
    """Where each directory starts, and where its link to the next is."""
    offset = struct.unpack_from("<I", data, 4)[0]
    while offset:
        link = offset + 2 + 12 * struct.unpack_from("<H", data, offset)[0]
        yield offset, link
        offset = struct.unpack_from("<I", data, link)[0]


def relinked(data, target):
    *_, (_, link) = directories(data)
    return data[:link] + struct.pack("<I", target) + data[link + 4 :]


def with_kinds(*kinds):
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as writer:
        for kind in kinds:
            PAGE.save(writer, "TIFF", tiffinfo={254: kind})
            writer.newFrame()
    return file.getvalue()


COUNTED = {
    "one frame": (tiff([PAGE]), 1),
    "a fax": (tiff([PAGE.convert("1")] * 3, compression="group4"), 3),
    "BigTIFF": (tiff([PAGE] * 2, big_tiff=True), 2),
    "big-endian": (tiff([Image.new("I;16B", (40, 60))] * 2), 2),
    "thumbnails and a mask": (with_kinds(1, 2, 3, 2, 4), 2),
}

REFUSED = {
    "a loop": relinked(THREE, next(directories(THREE))[0]),
    "a link past the end": relinked(THREE, len(THREE) + 100),
    "cut in the last frame's pixels": THREE[:-100],
    "cut between frames": THREE[: list(directories(THREE))[2][0]],
    "a header alone": b"II*\0\0\0\0\0",
    "a thumbnail alone": with_kinds(1),
}


@pytest.mark.parametrize(("data", "pages"), COUNTED.values(), ids=list(COUNTED))
def test_each_frame_is_a_page(data, pages):
    assert count(data, 10**6) == (Format.TIFF, pages)


@pytest.mark.parametrize("data", REFUSED.values(), ids=list(REFUSED))
def test_frames_that_cannot_be_counted_are_refused(data):
    with pytest.raises(Problem) as refused:
        count(data, 10**6)
    assert refused.value.code is Code.UNREADABLE_DOCUMENT


def test_the_pixel_limit_holds_for_every_frame():
    with pytest.raises(Problem) as refused:
        count(tiff([PAGE, PAGE.resize((400, 600))]), 10**5)
    assert refused.value.code is Code.DOCUMENT_TOO_LARGE


@given(st.sampled_from([THREE, COUNTED["BigTIFF"][0]]), st.integers(4, 250), st.binary(max_size=8))
def test_damage_gives_a_count_or_a_refusal(data, at, junk):
    try:
        pages = find_pages(data[:at] + junk + data[at + len(junk) :])
    except Problem as problem:
        assert problem.status < 500  # noqa: PT017
    else:
        assert all(page.width and page.height for page in pages)


def test_a_remote_provider_gets_the_chosen_frames_as_a_pdf():
    frames = [PAGE.resize((100 * n, 200)).convert(mode) for n, mode in enumerate("1L1", 1)]
    part = excerpt(Document(tiff(frames), Format.TIFF, 3), [2, 3], bytes_max=10**6)
    with pypdfium2.PdfDocument(part.data) as pdf:
        assert [pdf.get_page_size(n) for n in range(len(pdf))] == [(72, 72), (108, 72)]
