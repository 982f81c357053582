"""Our own line recognizer: its alphabet and its layers. `make train-recognizer` trains it."""

import string
from enum import IntEnum
from pathlib import Path
from typing import Final

import openvino
from openvino import opset13 as ops

from pagemeter.engine.ocr.networks.convolutions import MIDDLE_LEVEL, GraphBuilder, Layer
from pagemeter.engine.ocr.networks.runtime import Tensor

WEIGHTS_FILE: Final = Path(__file__).with_name("line_recognizer.npz")

HEIGHT_PIXELS: Final = 32
FRAME_PIXELS: Final = 2
FRAMES_PER_STEP: Final = 2
# Lines lie side by side in one strip, with this much grey between them.
GAP_PIXELS: Final = 12
GAP_LEVEL: Final = MIDDLE_LEVEL

OTHER: Final = "\ufffd"
"""Any character that the alphabet lacks, and any that is upside down."""
CURRENCY_SIGNS: Final = "$€£¥₹₺₴₩₽₪₫₱₦₸฿¢"
_ACCENTED: Final = "àáâãäåæçèéêëìíîïñòóôõöøùúûüœ"
SYMBOLS: Final = (
    "",  # The blank.
    OTHER,
    *dict.fromkeys(
        f" {string.digits}{string.ascii_letters}{string.punctuation}{CURRENCY_SIGNS}"
        f"{_ACCENTED}{_ACCENTED.upper()}ß\u2013—\u2018\u2019“”«»•·°±\xd7§©®†‡≤≥☐☒✓"
    ),
)


class Attribute(IntEnum):
    """Outputs for each frame, after those of the symbols."""

    RAISED = 0
    LOWERED = 1
    STRUCK = 2


FRAME_OUTPUTS: Final = len(SYMBOLS) + len(Attribute)
LAYERS: Final = {
    "stem": Layer(1, 16, (4, 4), (2, 2), (1, 1)),
    "strokes": Layer(16, 32, (3, 3), (2, 2), (1, 1)),
    "parts": Layer(32, 64, (3, 3), (2, 1), (1, 1)),
    "shapes": Layer(64, 64, (3, 3), (1, 1), (1, 1), is_residual=True),
    "columns": Layer(64, 160, (4, 1)),
    **{
        f"context{number}": Layer(160, 160, (1, 3), (1, 1), (0, step), (1, step), is_residual=True)
        for number, step in enumerate((1, 2, 4, 1))
    },
    "output": Layer(160, FRAMES_PER_STEP * FRAME_OUTPUTS, (1, 1), has_relu=False),
}


def build_graph() -> tuple[openvino.Model, dict[str, Tensor]]:
    """From a strip to a row of logits for each frame. The ranges are for quantization."""
    builder = GraphBuilder(LAYERS, WEIGHTS_FILE, HEIGHT_PIXELS)
    features = builder.image
    for name in LAYERS:
        features = builder.apply(name, features)
    frames = ops.reshape(ops.transpose(features, [0, 2, 3, 1]), [1, -1, FRAME_OUTPUTS], False)
    return builder.finish(frames), builder.ranges
