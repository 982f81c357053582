"""A recognition that does not fit its ink is corrected."""

import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageDraw

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.engine.ocr.detection.false_lines import drop_false_lines
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.detection.marks import with_dashes
from pagemeter.engine.ocr.recognition.line_image import LineImage
from pagemeter.engine.ocr.recognition.lines import BoxReader, Character, Recognition
from pagemeter.engine.ocr.recognition.spaces import restore_spaces
from pagemeter.engine.ocr.scripts.legibility import without_drawings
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
    return Recognition(box, LineImage(np.asarray(image.convert("RGB"))), characters, Silent())


@pytest.mark.parametrize(
    ("printed", "read", "expected"),
    [
        ("1  6Nuggets", "1__6Nuggets", "1 6Nuggets"),
        ("6  3  7", "6__3__7", "6 3 7"),
        ("T  O  T  A  L", "T__O__T__A__L", "TOTAL"),
        ("1111.11", "1111.11", "1111.11"),
    ],
    ids=["a quantity", "cells", "spaced letters", "narrow digits"],
)
def test_a_missed_space_is_restored_where_the_ink_shows_one(printed, read, expected):
    assert restore_spaces(misread(printed, read)).text == expected


def test_a_cell_border_parts_two_numbers_however_close():
    line = misread("9.70 6.70", "9.70_6.70")
    image = LineImage(line.image.pixels, borders=[92])
    assert restore_spaces(replace(line, image=image)).text == "9.70 6.70"


def test_a_solid_shape_is_dropped_but_not_a_one_on_its_side():
    image = Image.new("L", (300, 100), "white")
    ImageDraw.Draw(image).polygon([(30, 80), (60, 20), (90, 80)], "black")
    write(image, (200, 50), "1", 48, "mm")
    pixels = np.asarray(image.convert("RGB"))
    reader = BoxReader(pixels, Silent())
    shape = reader.known(RotatedBox(60, 50, 90, 90, 0), "A")
    one = reader.known(RotatedBox(200, 50, 60, 44, math.pi / 2), "1")
    assert drop_false_lines(Ink(pixels, 0, [one.box]), [shape, one]) == [one]


@pytest.mark.parametrize(("confidence", "expected"), [(0.5, "-"), (0.99, "-1")])
def test_a_dash_beside_a_rule_replaces_an_unsure_reading_of_both(confidence, expected):
    image = Image.new("L", (400, 120), "white")
    write(image, (20, 70), "Cable", 28, "ls")
    ImageDraw.Draw(image).rectangle((292, 59, 300, 61), "black")
    ImageDraw.Draw(image).line((306, 0, 306, 120), "black", 2)
    pixels = np.asarray(image.convert("RGB"))
    reader = BoxReader(pixels, Silent())
    label = reader.known(RotatedBox(58, 60, 90, 40, 0), "Cable")
    both = [Character("-", 0.3, confidence), Character("1", 0.7, confidence)]
    cell = replace(reader.known(RotatedBox(299, 60, 24, 28, 0), "-1"), characters=both)
    assert [r.text for r in with_dashes(Ink(pixels, 0, [label.box]), reader, [label, cell])] == [
        "Cable",
        expected,
    ]


def test_one_box_around_the_signs_of_two_rows_is_dropped_but_not_a_large_letter():
    image = Image.new("L", (500, 140), "white")
    for y in (50, 86):
        write(image, (40, y), "$", 26, "mm")
    write(image, (150, 68), "?", 80, "mm")
    write(image, (350, 50), "493.79", 26, "mm")
    pixels = np.asarray(image.convert("RGB"))
    reader = BoxReader(pixels, Silent())
    stack = reader.known(RotatedBox(40, 68, 24, 72, 0), "$")
    large = reader.known(RotatedBox(150, 68, 50, 90, 0), "?")
    ink = Ink(pixels, 0, [RotatedBox(350, 50, 100, 33, 0)])
    assert drop_false_lines(ink, [stack, large]) == [large]


@pytest.mark.parametrize(
    ("height", "confidence", "is_kept"),
    [(900, 0.7, False), (900, 0.99, True), (60, 0.7, True)],
    ids=["a scribble", "a poster's number", "handwriting"],
)
def test_only_a_huge_doubtful_reading_is_taken_for_a_drawing(height, confidence, is_kept):
    line = misread("10", "10")
    characters = [character._replace(confidence=confidence) for character in line.characters]
    line = replace(line, box=RotatedBox(800, 900, 1.5 * height, height, 0), characters=characters)
    assert without_drawings([line], 2339) == [line] * is_kept
