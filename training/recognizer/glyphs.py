"""Sets a line of text from cached glyphs, and so knows where each character stands."""

import random
import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Final, NamedTuple

import cv2
import numpy as np
from fontTools.ttLib import TTFont
from numpy.typing import NDArray
from PIL import ImageFont

from pagemeter.engine.ocr.networks.line_network import OTHER, SYMBOLS, Attribute
from pagemeter.engine.writing_systems import LATIN_TWINS
from training import fonts
from training.recognizer.texts import LOWER, RAISE, SHAPE, STRIKE

Ink = NDArray[np.uint8]

EM: Final = 32
HEIGHT: Final = 80
BASELINE: Final = 50
MARGIN: Final = 28

_NUMBERS: Final = {symbol: number for number, symbol in enumerate(SYMBOLS)}
# Letters that cannot be told from Latin ones are read as those.
_TWINS: Final = str.maketrans(LATIN_TWINS | {"\u2212": "-"})
_ATTRIBUTES: Final = {RAISE: Attribute.RAISED, LOWER: Attribute.LOWERED, STRIKE: Attribute.STRUCK}
# Most documents are set in fonts like these.
_COMMON: Final = re.compile(
    r"Liberation|Carlito|Caladea|termes|heros|cursor|DejaVuSans(-Bold)?\.|lmroman10|OpenSans-Reg"
)
_MONOSPACE: Final = re.compile(
    r"(?i)mono|courier|cursor|3270|ocr|dotgothic|inconsolata|ipag|cmunt|condensed|heroscn"
)
# Their small letters are capitals, or they are no text at all.
_UNFIT: Final = re.compile(
    r"(?i)caps|SC|csc|init|math|hairline|thin|_I\.|_K\.|cmunu|dunh|ocrb[a-z]?[ex]\.|Keyboard"
)


class Glyph(NamedTuple):
    ink: Ink
    left: int
    top: int
    advance: float


class Font:
    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._font = ImageFont.truetype(path, EM, layout_engine=ImageFont.Layout.BASIC)
        with TTFont(path, lazy=True) as tables:
            self.characters = frozenset(map(chr, tables.getBestCmap() or ()))
        self._glyphs: dict[str, Glyph] = {}

    def glyph(self, character: str) -> Glyph:
        if character not in self._glyphs:
            mask, offset = self._font.getmask2(character, "L", anchor="ls")
            ink = np.array(mask, np.uint8).reshape(mask.size[::-1])
            self._glyphs[character] = Glyph(ink, *offset, self._font.getlength(character))
        return self._glyphs[character]


@cache
def _fonts() -> tuple[list[Font], dict[str, list[Font]]]:
    """All of them, and those to choose from for each kind of text."""
    every = [Font(path) for path in fonts.files() if not _UNFIT.search(path.name)]
    is_script = re.compile(r"Noto(?!(Sans|Serif|Mono|SansMono|SansDisplay)-)").match
    latin = [
        font for font in every if font.characters >= set("Aaz09é") and not is_script(font.name)
    ]
    common, narrow = ([f for f in latin if kind.search(f.name)] for kind in (_COMMON, _MONOSPACE))
    upright = [font for font in common if not re.search("(?i)ital|obli", font.name)]
    return every, {"any": latin + 3 * common + 14 * upright, "receipt": latin + 6 * narrow}


@cache
def _having(character: str) -> list[Font]:
    """A missing sign comes from a common font more often than from another script's."""
    every, choices = _fonts()
    return [font for font in every + choices["any"] if character in font.characters]


@dataclass
class Line:
    ink: Ink
    """255 is full ink. The baseline is at `BASELINE`."""
    symbols: list[int]
    centers: list[float]
    spans: list[tuple[Attribute, float, float]]
    """The stretches that are raised, lowered or struck out."""
    edges: list[float]
    """Between the characters, where a comb field has its teeth."""


def set_line(text: str, kind: str, width_max: int, rng: random.Random) -> Line:
    choices = _fonts()[1]
    font = rng.choice(choices.get(kind, choices["any"]))
    is_comb = kind == "cells" and rng.random() < 0.05
    tracking = EM * rng.choice([0] * 5 + [rng.uniform(-0.045, 0.03)] * 4 + [rng.uniform(0, 0.12)])
    space = max(0.24 * EM, font.glyph(" ").advance * rng.uniform(0.85, 1.3)) + 2 * max(0, tracking)
    small, rise = rng.uniform(0.55, 0.75), rng.uniform(0.3, 0.48)
    jitter = rng.choice([0, 0, 0, 0.6])
    line = Line(np.zeros((HEIGHT, width_max + 4 * EM + MARGIN), np.uint8), [], [], [], [])
    x, opened = float(MARGIN), {}
    leader, fallback = re.search(r"\.{4,}", text), rng.randrange(1000)
    for index, character in enumerate(text):
        if character in _ATTRIBUTES:
            if character in opened:
                line.spans.append((_ATTRIBUTES[character], opened.pop(character), x))
            else:
                opened[character] = x
            continue
        if x > width_max - EM:
            break
        if character == " ":
            if line.symbols and line.symbols[-1] != _NUMBERS[" "]:
                line.symbols.append(_NUMBERS[" "])
                line.centers.append(x + 0.12 * EM)
            is_wide = rng.random() < (0.3 if kind in ("cells", "receipt") else 0.04)
            x += space * (rng.uniform(1, 4) if is_wide else 1)
            if rng.random() < 0.02 and not (opened or is_comb):
                font = rng.choice(choices["any"])
            continue
        if (glyph := _find(character, font, fallback, rng)) is None:
            continue
        shift = -rise * EM if RAISE in opened else 0.4 * rise * EM if LOWER in opened else 0
        glyph = _scaled(glyph, small) if shift else glyph
        padding = (1.05 * EM - glyph.advance) / 2 if is_comb else 0
        left = round(x + padding + glyph.left)
        top = round(BASELINE + glyph.top + shift + rng.gauss(0, jitter))
        area = line.ink[
            max(0, top) : top + len(glyph.ink), max(0, left) : left + glyph.ink.shape[1]
        ]
        np.maximum(area, glyph.ink[: len(area), : area.shape[1]], out=area)
        if not (leader and leader.start() <= index < leader.end()):
            line.symbols.append(_NUMBERS.get(character.translate(_TWINS), _NUMBERS[OTHER]))
            line.centers.append(left + glyph.ink.shape[1] / 2)
        line.edges += [x] * is_comb
        x += glyph.advance + 2 * padding + tracking + rng.gauss(0, 0.3)
    line.spans += [(_ATTRIBUTES[mark], start, x) for mark, start in opened.items()]
    if line.symbols[-1:] == [_NUMBERS[" "]]:
        del line.symbols[-1], line.centers[-1]
    line.ink = line.ink[:, : round(x) + MARGIN]
    return line


def _find(character: str, font: Font, fallback: int, rng: random.Random) -> Glyph | None:
    if character in "☐☒" and (rng.random() < 0.8 or character not in font.characters):
        return _checkbox(character == "☒", rng)
    if character == SHAPE:
        return _shape(font, rng)
    if character in font.characters:
        return font.glyph(character)
    others = _having(character)
    return others[fallback % len(others)].glyph(character) if others else None


def _scaled(glyph: Glyph, scale: float) -> Glyph:
    size = tuple(max(1, round(side * scale)) for side in glyph.ink.shape[::-1])
    ink = cv2.resize(glyph.ink, size, interpolation=cv2.INTER_AREA) if glyph.ink.size else glyph.ink
    return Glyph(ink, round(glyph.left * scale), round(glyph.top * scale), glyph.advance * scale)


def _shape(font: Font, rng: random.Random) -> Glyph:
    height, width = rng.randint(16, 36), rng.randint(12, 56)
    ink = np.zeros((height, width), np.uint8)
    points = np.array(
        [(rng.randrange(width), rng.randrange(height)) for _ in range(rng.randint(3, 9))]
    )
    match rng.choice(["scribble", "blot", "bars", "ring", "swatch", "sideways", "sideways"]):
        case "swatch":  # A legend's, which is no checkbox.
            ink = np.full((height, height), rng.randint(50, 255), np.uint8)
            ink = np.pad(ink, rng.choice([0, 1, 2]), constant_values=255)
        case "scribble":
            cv2.polylines(ink, [points], False, 255, rng.randint(1, 3), cv2.LINE_AA)
        case "blot":
            cv2.fillPoly(ink, [rng.choice([points, cv2.convexHull(points)])], 255, cv2.LINE_AA)
        case "bars":
            ink[:] = np.repeat(rng.choices([0, 255], k=width), 2)[:width]
        case "ring":
            cv2.ellipse(
                ink, ((width / 2, height / 2), (width - 3, height - 3), 0), 255, 2, cv2.LINE_AA
            )
            cv2.polylines(ink, [points // 2 + (width // 4, height // 4)], True, 255, 2, cv2.LINE_AA)
        case "sideways":
            ink = np.rot90(
                font.glyph(rng.choice("23456789aehkrsABFGKPRS")).ink, rng.choice([1, 3])
            ).copy()
    return Glyph(ink, 0, -len(ink) // 2 - 11, ink.shape[1] + 2)


def _checkbox(is_ticked: bool, rng: random.Random) -> Glyph:
    side, pad = rng.randint(19, 32), 6
    ink, far = np.zeros((side + 2 * pad,) * 2, np.uint8), pad + side
    cv2.rectangle(ink, (pad, pad), (far, far), 255, rng.choice([1, 1, 2]))
    if is_ticked:
        inset = rng.randint(-3, 6)
        low, high = pad + inset, far - inset
        cross = [[(low, low), (high, high)], [(low, high), (high, low)]]
        tick = [
            [
                (max(low, pad + 3), (low + high) // 2),
                (pad + side // 2 - 2, far - 4),
                (high + 2, low - 2),
            ]
        ]
        cv2.polylines(
            ink, np.array(rng.choice([cross, tick])), False, 255, rng.randint(2, 3), cv2.LINE_AA
        )
    return Glyph(ink, 2 - pad, -pad - side // 2 - rng.randint(9, 13), side + 4)
