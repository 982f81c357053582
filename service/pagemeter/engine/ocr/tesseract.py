"""Read runs of text with the Tesseract command, for the scripts that the bundled models lack.

It is given only the strips, cut out level, as the frames of one TIFF. So turned pages, skew,
tables and boxes are handled as for any other language. Nothing touches the disk.
"""

import os
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Pixels, RotatedBox
from pagemeter.engine.ocr import languages
from pagemeter.engine.ocr.recognition import Recognition, count_strokes, cut_out

# Tesseract misses print that touches the edge.
MARGIN_PIXELS: Final = 12
# A word below this may be an address or a brand in Latin letters, so its line is read again with
# English. Adding English from the start turns good words into Latin look-alikes.
WORD_CONFIDENCE_SURE: Final = 0.6

# Page modes. The raw one reads worse, but reads the lines that the other takes for noise.
_ONE_LINE: Final = "7"
_RAW_LINE: Final = "13"
_OPTIONS: Final = (
    *("--dpi", "300"),
    # Only the table has confidences, and only the plain text has Korean's spaces right.
    *("-c", "tessedit_create_tsv=1", "-c", "tessedit_create_txt=1", "-c", "page_separator="),
)
_DIRECTION_MARKS: Final = str.maketrans("", "", "\u200e\u200f")


@dataclass
class _Answer:
    words: list[str] = field(default_factory=list)
    confidences: list[float] = field(default_factory=list)
    """One for each character."""

    @property
    def confidence(self) -> float:
        return fmean(self.confidences) if self.words and self.confidences else 0


def read_strips(pixels: Pixels, name: str, strips: Sequence[RotatedBox]) -> list[Recognition]:
    lines = [cut_out(pixels, strip) for strip in strips]
    answers = _run(lines, name, _ONE_LINE)

    def read_again(wanted: Callable[[_Answer], bool], names: str, mode: str) -> None:
        indexes = [index for index, answer in enumerate(answers) if wanted(answer)]
        others = _run([lines[index] for index in indexes], names, mode)
        for index, other in zip(indexes, others, strict=True):
            answers[index] = max(answers[index], other, key=lambda answer: answer.confidence)

    read_again(lambda answer: not answer.words, name, _RAW_LINE)
    if "eng" in languages.installed():
        read_again(_has_unsure_word, f"{name}+eng", _ONE_LINE)
    return [
        Recognition(strip, " ".join(answer.words), answer.confidence, count_strokes(line))
        for strip, line, answer in zip(strips, lines, answers, strict=True)
    ]


def _has_unsure_word(answer: _Answer) -> bool:
    return any(confidence < WORD_CONFIDENCE_SURE for confidence in answer.confidences)


def _run(lines: Sequence[Pixels], names: str, mode: str) -> list[_Answer]:
    if not lines:
        return []
    printed = subprocess.run(
        ["tesseract", "stdin", "stdout", "-l", names, "--psm", mode, *_OPTIONS],
        input=cv2.imencodemulti(".tiff", [_frame(line) for line in lines])[1].tobytes(),
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        check=True,
    ).stdout.decode()
    answers = [_Answer() for _ in lines]
    answer = answers[0]
    # After the headings come each frame's rows of the table, and then its plain text.
    for row in printed.translate(_DIRECTION_MARKS).split("\n")[1:]:
        match row.split("\t"):
            case [_, frame, *_, percent, word]:
                answer = answers[int(frame) - 1]
                answer.confidences += [float(percent) / 100] * len(word.strip())
            case _:
                answer.words += row.split()
    return answers


def _frame(line: Pixels) -> cv2.typing.MatLike:
    grey = cv2.cvtColor(line, cv2.COLOR_BGR2GRAY)
    return np.pad(grey, MARGIN_PIXELS, constant_values=int(np.median(grey)))
