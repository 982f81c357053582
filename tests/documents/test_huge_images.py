"""The largest images, in real workers, which are killed at the default limit of memory."""

import io

import pytest
from PIL import Image

from pagemeter.documents import previews
from pagemeter.documents.background import open_background_pool
from pagemeter.export.searchable_pdf import write_pdf
from pagemeter.pipeline.pdf_writer import GROWTH_BYTES_MAX
from pagemeter.settings import Settings
from tests.export.searchable_pdf.pages import opened
from tests.fixtures import huge
from tests.fixtures.huge import A0_AT_400_DPI, PHONE_PHOTO, saved_by_pillow

pytestmark = [pytest.mark.slow, pytest.mark.anyio]

FILES = {
    "HEIC": (PHONE_PHOTO, huge.heic_grid),
    "progressive JPEG": (
        A0_AT_400_DPI,
        lambda size: saved_by_pillow(size, "RGB", "JPEG", progressive=True, subsampling="4:4:4"),
    ),
    "transparent PNG": (A0_AT_400_DPI, lambda size: saved_by_pillow(size, "RGBA", "PNG")),
    "Group 4": (
        A0_AT_400_DPI,
        lambda size: saved_by_pillow(size, "1", "TIFF", compression="group4"),
    ),
    "CMYK with alpha": (A0_AT_400_DPI, huge.cmyk_tiff_with_alpha),
}


@pytest.fixture
async def worker():
    yield (inspector := open_background_pool(Settings(), workers=1))
    await inspector.aclose()


@pytest.mark.parametrize(("size", "build"), FILES.values(), ids=list(FILES))
async def test_it_is_read_previewed_and_made_a_pdf(size, build, read, worker):
    document = await worker.count(build(size), "")
    await worker.validate(document)

    [page] = await read(document.data)
    assert (page.text, page.width, page.height) == (huge.TEXT, *size)
    left, top = huge.CORNER
    assert page.lines[0].box[:2] == pytest.approx((left + 80, top + 90), abs=50)

    assert (await worker.run(previews.draw, document, [1])).pages[0].image

    with opened(await worker.run(write_pdf, document, {1: None}, GROWTH_BYTES_MAX)) as pdf:
        image = pdf.pages[0].Resources.XObject.Scan
        assert (image.Width, image.Height) == size
        if size == PHONE_PHOTO:  # It was encoded again, a strip at a time.
            photo = Image.open(io.BytesIO(image.read_raw_bytes()))
            photo.draft("L", (1, 1))
            ink = photo.point(lambda level: level < 128).getbbox()
            assert ink[:2] == pytest.approx(((left + 80) / 8, (top + 90) / 8), abs=4)
