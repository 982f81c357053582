"""Recognizes lines with the Tesseract command, for the scripts that the bundled models lack.

It is given only level lines, as the frames of one TIFF. So rotation, skew, tables and boxes are
handled as for any other language. Nothing touches the disk.
"""

import os
import subprocess
from collections.abc import Iterator, Sequence
from typing import Final

import cv2
import numpy as np

from pagemeter.documents.raster import Pixels
from pagemeter.engine.ocr.recognition.lines import Character
from pagemeter.engine.writing_systems import is_right_to_left

# Tesseract misses print that touches the edge.
MARGIN_PIXELS: Final = 12

# Page segmentation modes. The raw one reads worse, but reads lines that the other takes for noise.
_SINGLE_LINE: Final = "7"
_RAW_LINE: Final = "13"
_OPTIONS: Final = (
    *("--dpi", "300"),
    # Only the TSV has confidences, and only the plain text has Korean's spaces right.
    *("-c", "tessedit_create_tsv=1", "-c", "tessedit_create_txt=1", "-c", "page_separator="),
)
# Direction marks are dropped. Its Greek has the micro sign for mu.
_CORRECTIONS: Final = str.maketrans("\u00b5", "\u03bc", "\u200e\u200f")


def recognize(lines: Sequence[Pixels], language: str) -> list[list[Character]]:
    """Each line's characters, spaces included, in reading order."""
    results = _run(lines, language, _SINGLE_LINE)
    empty = [line for line, result in zip(lines, results, strict=True) if not result]
    retried = iter(_run(empty, language, _RAW_LINE))
    return [result or next(retried) for result in results]


def _run(lines: Sequence[Pixels], language: str, mode: str) -> list[list[Character]]:
    if not lines:
        return []
    output = subprocess.run(
        ["tesseract", "stdin", "stdout", "-l", language, "--psm", mode, *_OPTIONS],
        input=cv2.imencodemulti(".tiff", [_frame(line) for line in lines])[1].tobytes(),
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        check=True,
    ).stdout.decode()
    characters: list[list[Character]] = [[] for _ in lines]
    words: list[list[str]] = [[] for _ in lines]
    index = 0
    # After the header come each frame's rows of TSV, and then its plain text.
    for row in output.translate(_CORRECTIONS).split("\n")[1:]:
        match row.split("\t"):
            case [_, frame, *_, left, _, width, _, percent, word]:
                index = int(frame) - 1
                length = lines[index].shape[1]
                start = (int(left) - MARGIN_PIXELS) / length
                characters[index] += _spread(word, start, int(width) / length, float(percent) / 100)
            case _:
                words[index] += row.split()
    return [list(_with_spaces(*pair)) for pair in zip(characters, words, strict=True)]


def _spread(word: str, start: float, length: float, confidence: float) -> Iterator[Character]:
    """Tesseract locates only words, so their characters are spaced evenly."""
    word = "".join(word.split())
    if is_right_to_left(word):
        start, length = start + length, -length
    for index, text in enumerate(word):
        position = start + length * (index + 0.5) / len(word)
        yield Character(text, min(max(position, 0), 1), confidence)


def _with_spaces(characters: list[Character], words: list[str]) -> Iterator[Character]:
    """The plain text's characters, each at the place of its counterpart in the TSV."""
    count = 0
    for text in " ".join(words) if characters else "":
        yield characters[min(count, len(characters) - 1)]._replace(text=text)
        count += text != " "


def _frame(line: Pixels) -> cv2.typing.MatLike:
    grey = cv2.cvtColor(line, cv2.COLOR_BGR2GRAY)
    return np.pad(grey, MARGIN_PIXELS, constant_values=int(np.median(grey)))
