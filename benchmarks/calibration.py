"""Measure the ranges by which the OCR networks are quantized, and write them into the package.

    PAGEMETER_TEST_DATA=FOLDER python -m benchmarks.calibration

Run it after a change of models. It uses first pages of `corpus/`, none of the pages that the other
benchmarks score, and makes two in three look like a scan or a photo. It adds lines of random
symbols, for which it needs Debian's fonts-dejavu-core and fonts-ipafont-gothic.
"""

import random
from contextlib import closing, suppress

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.pdf import Pdf
from pagemeter.engine.ocr import models
from pagemeter.engine.ocr.detection.detector import LONG_SIDE_PIXELS, PaddleDetector
from pagemeter.engine.ocr.networks import graphs
from pagemeter.engine.ocr.networks.runtime import Network
from pagemeter.engine.ocr.recognition.cropping import crop_line
from pagemeter.engine.ocr.recognition.line_image import LINE_PIXELS
from pagemeter.errors import Problem
from tests.shared import manifest

# isort: split
# The package's own import of OpenVINO comes first, as it turns the telemetry off.
import openvino
from openvino import opset13 as ops

PAGES = 150
LINES_PER_PAGE = 5
TILE_PIXELS = 640
# A range must cover the rarest symbols too. With a clipped one, `%` can read as `96`.
SYMBOL_LINES = 400
SYMBOLS = {
    "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf": [*range(0x21, 0x7F), *range(0xA1, 0x180)],
    "/usr/share/fonts/truetype/dejavu/DejaVuSerif.ttf": [*map(ord, "0123456789.,%$€£¥§#&@±()/-")],
    "/usr/share/fonts/opentype/ipafont-gothic/ipag.ttf": [
        *range(0x3041, 0x30FB),
        *range(0x4E00, 0x5400),
    ],
}
# Smaller convolutions gain nothing.
WEIGHTS_MIN = 1000


def first_pages(rng):
    rows = [row for row in manifest("corpus") if row["expect"] == "count" and row["pages"]]
    for row in rng.sample(rows, len(rows)):
        document = Document(row["path"].read_bytes(), Format.PDF, row["pages"])
        with suppress(Problem), closing(Pdf(document)) as pdf, pdf.page(1) as page:
            yield page.image.pixels


def worn(pixels, rng):
    kind, noise = rng.randrange(3), np.random.default_rng(rng.getrandbits(32))
    if kind == 0:
        return pixels
    grainy = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.5, 1.3)).astype(np.float32)
    grainy += noise.normal(0, rng.uniform(2, 14), (*pixels.shape[:2], 1))
    if kind == 1:
        return np.uint8(255) * (grainy > 170)
    return np.clip(grainy * noise.uniform(0.55, 0.75, 3) + rng.uniform(0, 70), 0, 255).astype("u1")


def symbol_line(rng):
    path, size = rng.choice(list(SYMBOLS)), rng.choice([12, 20, 34])
    text, font = "".join(map(chr, rng.choices(SYMBOLS[path], k=8))), ImageFont.truetype(path, size)
    paper, ink = rng.choice([("white", "black")] * 3 + [("navy", "white")])
    image = Image.new("RGB", (round(font.getlength(text)) + size, round(1.4 * size)), paper)
    ImageDraw.Draw(image).text((size / 2, image.height / 2), text, ink, font, "lm")
    return np.asarray(image.resize((image.width * LINE_PIXELS // image.height, LINE_PIXELS)))


def samples():
    """Tiles for the detector, and lines for the recognizer."""
    rng, tiles, lines = random.Random(0), [], []
    detector = PaddleDetector(Network(graphs.load_detector(), models.DETECTOR_KERNELS_MAX))
    for clean in first_pages(rng):
        scale = LONG_SIDE_PIXELS / max(clean.shape)
        if min(clean.shape[:2]) * scale < TILE_PIXELS or scale < 0.3 or np.mean(clean < 128) < 0.01:
            continue
        pixels = worn(clean, rng)
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        tiles.append(small[:TILE_PIXELS, :TILE_PIXELS])
        boxes = detector.detect(pixels, None)
        for box in rng.sample(boxes, min(len(boxes), LINES_PER_PAGE)):
            line = crop_line(pixels, box.facing(0)).pixels[:, :TILE_PIXELS]
            lines.append(line)
        if len(tiles) == PAGES:
            break
    return tiles, lines + [symbol_line(rng) for _ in range(SYMBOL_LINES)]


def is_quantized(convolution):
    """Not the first or the rewritten last ones, nor those whose input has been pooled."""
    if not convolution.get_friendly_name().startswith("Conv."):
        return False
    weights, rows = graphs.weights_of(convolution), convolution.get_output_partial_shape(0)[2]
    return weights.size >= WEIGHTS_MIN and weights.shape[1] > 3 and rows != 1


def measure(graph, images):
    convolutions = list(filter(is_quantized, graphs.find_nodes(graph, "Convolution")))
    reductions = ops.reduce_min, ops.reduce_mean, ops.reduce_max
    rows = [
        ops.concat([reduce(node.input_value(0), [2, 3]) for node in convolutions], 1)
        for reduce in reductions
    ]
    statistics = ops.unsqueeze(ops.concat(rows, 0), 0)
    network = Network(openvino.Model([statistics], graph.get_parameters()), 200)
    lows, means, highs = np.stack([network.run(image).copy() for image in images], axis=1)
    ranges = np.stack([lows.min(axis=0), means.mean(axis=0), highs.max(axis=0)])
    ends = np.cumsum([graphs.weights_of(node).shape[1] for node in convolutions])
    names = [node.get_friendly_name() for node in convolutions]
    return dict(zip(names, np.split(ranges.astype(np.float16), ends[:-1], axis=1), strict=True))


def main():
    tiles, lines = samples()
    for path, graph, images in (
        (models.DETECTOR_RANGES, graphs.load_detector(), tiles),
        (models.RECOGNIZER_RANGES, graphs.load_recognizer()[0], lines),
    ):
        ranges = measure(graph, images)
        np.savez_compressed(path, **ranges)
        print(f"{path.name}: {len(ranges)} convolutions, from {len(images)} images")


if __name__ == "__main__":
    main()
