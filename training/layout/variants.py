"""Makes a generated page look as other producers, scanners and OCR would leave it."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Final

import cv2
import numpy as np

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import ILLEGIBLE, Font, Phrase, Word
from pagemeter.documents.raster import PageImage, Pixels
from pagemeter.engine.layout.network import Role
from pagemeter.engine.layout.segments import DETECTED_BOX_EMS
from training.layout.pages import LabelledPage
from training.pages.elements import Label

# Receipts are photographed by hand far more often than pages are.
RECEIPT_PIXELS_MAX: Final = 1100


def cropped(page: LabelledPage, rng: random.Random) -> LabelledPage:
    """Cut close to its text, if that is only a table or is a receipt, and sometimes otherwise."""
    roles = {label.role for _, label in page.labels.values()}
    is_excerpt = not roles & {Role.MARGIN, Role.FOOTNOTE} and rng.random() < 0.3
    if not (roles == {Role.TABLE} or is_excerpt or page.image.height > 2 * page.image.width):
        return page
    margin, scale = rng.uniform(5, 70), page.image.scale
    box = Box.around(phrase.box.bounds for phrase in page.phrases).padded(margin, margin)
    rows, columns = box.scaled(1 / scale).slices
    phrases = [p.transformed(1, -columns.start * scale, -rows.start * scale) for p in page.phrases]
    parts = (
        np.ascontiguousarray(image.pixels[rows, columns]) for image in (page.image, page.printed)
    )
    images = (PageImage(p, round(p.shape[1] * scale), round(len(p) * scale)) for p in parts)
    old, new = (
        [word for phrase in each for word in phrase.words] for each in (page.phrases, phrases)
    )
    return LabelledPage(
        phrases, {b: page.labels[a] for a, b in zip(old, new, strict=True)}, *images
    )


def digital(page: LabelledPage, rng: random.Random) -> LabelledPage:
    """Some files draw their text in no useful order, or name no styles. Some text goes to OCR."""
    has_styles, loses_symbols = rng.random() < 0.88, rng.random() < 0.5
    shares = {Role.FORMULA: 0.5 * loses_symbols, Role.FIGURE: rng.choice([0, 0, 0.2, 1, 1])}
    phrases, labels = [], {}
    for phrase in page.phrases:
        role, words = page.labels[phrase.words[0]][1].role, []
        is_read_by_ocr = rng.random() < shares.get(role, 0.003)
        for word in phrase.words:
            font = word.font if has_styles else Font(word.font.size)
            words.append(replace(word, font=None if is_read_by_ocr else font))
            labels[words[-1]] = page.labels[word]
        phrases.append(Phrase(words, phrase.box))
    order = rng.random()
    if order < 0.25:
        phrases.sort(key=lambda phrase: (round(phrase.box.y / 8), phrase.box.x))
    elif order < 0.35:
        places = {label.block: rng.random() for _, label in labels.values()}
        phrases.sort(key=lambda phrase: places[labels[phrase.words[0]][1].block])
    elif order < 0.4:

        def by_column(phrase: Phrase) -> tuple[int, int]:
            _, label = labels[phrase.words[0]]
            return label.block, label.columns.start

        phrases.sort(key=by_column)
    return replace(page, phrases=phrases, labels=labels)


def scanned(page: LabelledPage, rng: random.Random) -> LabelledPage:
    warp, jitter, bias = _warp(page.printed, rng), rng.uniform(0.03, 0.13), rng.uniform(0.8, 1.3)
    errors, loses_leaders = rng.choice([0, 0, 0.01, 0.06]), rng.random() < 0.7
    phrases, labels = [], {}
    for run in _detected_lines(page, rng):
        text = " ".join(word.text for word in run)
        if rng.random() < (errors + 0.03 if len(text) < 2 else errors / 3):
            continue
        em = max(word.font.size for word in run)
        ink = 0.75 + 0.12 * any(c in "gjpqy()," for c in text) + 0.13 * min(1, len(text) / 8)
        height = DETECTED_BOX_EMS * em * ink * bias * math.exp(rng.gauss(0, jitter))
        y, words = run[0].box.y + em * rng.gauss(0, jitter / 2), list[Word]()
        for word in run:
            read = word.text.replace("..", "") if loses_leaders else word.text
            if not read or (loses_leaders and read == "."):
                continue
            box = word.box if word.box.angle else replace(word.box, y=y)
            trimmed = em * abs(rng.gauss(0.1, jitter))
            length = max(em / 5, box.length * len(read) / len(word.text) - trimmed)
            # A level word that lost its leaders still starts where it did.
            shift = 0 if box.angle else (box.length - length - trimmed) / 2
            box = _moved(replace(box, x=box.x - shift, length=length, height=height), warp)
            read = _misread(read, errors, rng)
            words.append(Word(read, box, has_space_before=word.has_space_before))
            labels[words[-1]] = page.labels[word]
        if words:
            phrases.append(Phrase(words, _spanning(words[0].box, words[-1].box)))
    for number in range(-1, -1 - rng.choice([0, 0, 0, 1, 2, 6]), -1):
        speck = _speck(page, rng)
        if not any(
            speck.box.bounds.padded(25, 8).overlaps(phrase.box.bounds) for phrase in phrases
        ):
            phrases.append(Phrase([speck], speck.box))
            labels[speck] = number, Label(Role.PARAGRAPH, number)
    image = replace(page.printed, pixels=_worn(page.printed, warp, rng))
    return LabelledPage(phrases, labels, image, image)


def _spanning(first: RotatedBox, last: RotatedBox) -> RotatedBox:
    length = math.hypot(last.x - first.x, last.y - first.y) + (first.length + last.length) / 2
    return replace(first, x=(first.x + last.x) / 2, y=(first.y + last.y) / 2, length=length)


def _speck(page: LabelledPage, rng: random.Random) -> Word:
    """What OCR makes of a hole, a staple or a note in the margin."""
    text, size = rng.choice(["-", "1", ".", "0", "e", "7", "xx", "11"]), rng.uniform(20, 70)
    x, y = rng.uniform(0, page.image.width), rng.uniform(0, page.image.height)
    return Word(text, RotatedBox(x, y, size * len(text) / 2, size, 0))


def _detected_lines(page: LabelledPage, rng: random.Random) -> Iterator[list[Word]]:
    """The detector joins what is close, whatever it belongs to."""
    reach, joined = rng.uniform(0.5, 1.5), [list(phrase.words) for phrase in page.phrases]
    for before, after in pairwise(joined):
        last, first = before[-1].box, after[0].box
        gap = first.x - last.x - (first.length + last.length) / 2
        is_level = abs(first.y - last.y) < last.height / 4 and not (first.angle or last.angle)
        if is_level and -1 < gap < reach * last.height * rng.uniform(0.6, 1.2):
            after[:0] = before
        else:
            yield before
    yield joined[-1]


def _misread(text: str, rate: float, rng: random.Random) -> str:
    if rng.random() >= 2 * rate:
        return text
    place = rng.randrange(len(text))
    changed = text[:place] + rng.choice("lI1o0.,:-_|") + text[place + 1 :]
    return rng.choice([changed, changed, changed, text.swapcase(), ILLEGIBLE])


def _warp(image: PageImage, rng: random.Random) -> np.ndarray:
    """Skew, or the perspective of a photograph."""
    corners = np.float32([[0, 0], [image.width, 0], [image.width, image.height], [0, image.height]])
    spread = min(image.width, image.height) * rng.choice([0, 0.002, 0.005, 0.012])
    spread *= 2.5 if image.width < RECEIPT_PIXELS_MAX else 1
    return cv2.getPerspectiveTransform(
        corners, np.float32([[rng.gauss(n, spread) for n in c] for c in corners])
    )


def _moved(box: RotatedBox, warp: np.ndarray) -> RotatedBox:
    (x, y, w), (x1, y1, w1) = (warp @ (box.x + dx, box.y, 1) for dx in (0, 10))
    return replace(
        box, x=x / w, y=y / w, angle=box.angle + math.atan2(y1 / w1 - y / w, x1 / w1 - x / w)
    )


def _worn(image: PageImage, warp: np.ndarray, rng: random.Random) -> Pixels:
    grey = cv2.cvtColor(image.pixels, cv2.COLOR_BGR2GRAY)
    zoom = np.diag([image.scale, image.scale, 1])
    height, width = grey.shape
    outside = rng.choice([255, 255, 255, 20, 120])
    grey = cv2.warpPerspective(
        grey, np.linalg.inv(zoom) @ warp @ zoom, (width, height), borderValue=outside
    )
    for _ in range(rng.choice([0, 0, 0, 1, 3])):  # A black edge, a fold or a scratch.
        x = rng.choice([0, 4, width - 4, rng.randrange(width)])
        y = rng.choice([0, height - 3, rng.randrange(height)])
        down = (x, 0), (x + rng.randint(-4, 4), height)
        across = (0, y), (rng.randrange(width), y + 2)
        start, end = rng.choice([down, across])
        is_edge = min(x, width - x) < 5
        thickness = rng.randint(1, 12) if is_edge and start[0] else 1
        cv2.line(grey, start, end, 30 if is_edge else 225, thickness)
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 0.9))
    if rng.random() < 0.25:  # A copier loses pale rules and shading.
        grey = cv2.convertScaleAbs(
            cv2.subtract(np.full_like(grey, rng.randint(190, 240)), grey), alpha=1.6
        )
        grey = 255 - grey
    noise = np.empty_like(grey)
    cv2.setRNGSeed(rng.getrandbits(30))
    cv2.randn(noise, 8, rng.choice([0, 1, 4]))
    return cv2.cvtColor(cv2.subtract(grey, noise), cv2.COLOR_GRAY2BGR)
