"""The engine straightens a photograph to read it, but its exports show the picture as sent."""

import io
import random
from base64 import b64decode

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw

from pagemeter.datamodel.document import Document
from pagemeter.documents.sniff import sniff
from pagemeter.export.searchable_pdf import write_pdf
from tests.fixtures.paper import curled, photographed
from tests.fixtures.scans import encode, scanned_pdf, write
from tests.fixtures.searchable import pdfium_find

pytestmark = pytest.mark.anyio

SIZE, FIGURE = (1000, 1150), (300, 400, 700, 700)
POINTS_PER_PIXEL = 72 / 200
CORNER_WORDS = {
    "Harbour": (80, 90),
    "Lantern": (800, 90),
    "Compass": (80, 1030),
    "Rudder": (800, 1030),
}


def report():
    """A page with a red figure, and the box of each word in its corners."""
    image = Image.new("RGB", SIZE, "white")
    for top in (*range(160, 330, 46), *range(770, 980, 46)):
        write(image, (80, top), "The boats lay at anchor while their crews mended the nets", 32)
    ImageDraw.Draw(image).ellipse(FIGURE, (200, 30, 30))
    return image, {word: write(image, place, word, 32) for word, place in CORNER_WORDS.items()}


def bounds(mask):
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    return left, top, left + width, top + height


def is_red(image):
    pixels = np.asarray(image, int)
    return pixels[..., 0] - pixels[..., 1] > 100


@pytest.mark.parametrize(
    ("change", "seed", "quarters", "is_pdf"),
    [
        (photographed, 2, 0, False),
        pytest.param(photographed, 0, 1, True, marks=pytest.mark.slow),
        pytest.param(curled, 0, 0, False, marks=pytest.mark.slow),
    ],
)
async def test_text_and_figures_lie_over_the_picture(read_packed, change, seed, quarters, is_pdf):
    def as_sent(image):
        return Image.fromarray(np.rot90(change(np.asarray(image), random.Random(seed)), quarters))

    def place_of(box):
        marked = Image.new("RGB", SIZE, "white")
        ImageDraw.Draw(marked).rectangle(box, "red")
        return np.array(bounds(is_red(as_sent(marked))))

    page, words = report()
    photo = as_sent(page)
    data = scanned_pdf([photo]) if is_pdf else encode(photo)
    [packed] = await read_packed(data, include={"pdf", "images"})

    pdf = write_pdf(Document(data, sniff(data), 1), {1: packed.overlay}, bytes_max=10**8)
    for word, box in words.items():
        [hit] = pdfium_find(pdf, word)
        assert np.array(hit) / POINTS_PER_PIXEL == pytest.approx(place_of(box), abs=14), word

    [figure] = [block for block in packed.unpack().blocks if block.image]
    crop = Image.open(io.BytesIO(b64decode(figure.image.partition(",")[2])))
    left, top, _, _ = figure.box
    in_crop = np.array(bounds(is_red(crop)))
    assert in_crop + (left, top) * 2 == pytest.approx(bounds(is_red(photo)), abs=3)
