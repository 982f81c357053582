"""A recognition that does not fit its ink is corrected."""

import numpy as np
import pytest
from PIL import Image

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.numbers import as_their_columns, check_numbers
from pagemeter.engine.ocr.recognition import Character, Recognition
from tests.fixtures.scans import write


class Silent:
    """Reading again finds nothing, so only the ink can correct a line."""

    def recognize(self, lines):
        return [[] for _ in lines]


def misread(printed, read, y=0):
    """`read` has an underscore for each printed character that was dropped."""
    image, x, centers = Image.new("L", (30 + 20 * len(printed), 48), "white"), 12, []
    for character in printed:
        width = 20 if character.isdecimal() else 14
        write(image, (x + width / 2, 36), character, 32, "ms")
        centers.append((x + width / 2) / image.width)
        x += width
    characters = [Character(c, x, 1) for c, x in zip(read, centers, strict=True) if c != "_"]
    box = RotatedBox(100, y, image.width, 48, 0)
    return Recognition(box, np.asarray(image.convert("RGB")), characters, Silent())


@pytest.mark.parametrize(
    ("printed", "read"),
    [
        ("2,815,544 2,893,045", "2,815,544_2,893,045"),
        ("-4.75", "_4.75"),
        ("-17.95", ".17.95"),
        ("8,799.58", "8.799.58"),
        ("1111711.10", "1111711.10"),
        (".25", ".25"),
    ],
)
def test_a_number_is_what_its_ink_shows(printed, read):
    assert check_numbers(misread(printed, read)).text == printed


@pytest.mark.parametrize(
    ("read", "expected"),
    [(["25", "O", "17", "i1"], ["25", "0", "17", "11"]), (["A", "O", "AB"], ["A", "O", "AB"])],
)
def test_a_letter_is_a_digit_only_in_a_column_of_numbers(read, expected):
    column = [misread(text, text, y=60 * row) for row, text in enumerate(read)]
    assert [line.text for line in as_their_columns(column)] == expected
