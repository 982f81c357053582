"""What the stages of OCR know of one image: a page, or a region of a digital page."""

from dataclasses import dataclass, field

from pagemeter.datamodel.geometry import RotatedBox
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.raster import PageImage
from pagemeter.engine.ocr.detection.detector import SCALE_MAX
from pagemeter.engine.ocr.detection.ink import Ink
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.ocr.recognition.lines import BoxReader, Recognition
from pagemeter.engine.ocr.stamps.watermark_lines import split_off_watermark
from pagemeter.engine.warp import Warp


@dataclass
class OcrState:
    """A skewed or sideways image is not rotated. Each line is cropped at its own angle."""

    image: PageImage
    models: Models
    language: str | None
    first_scale_max: float = SCALE_MAX
    """Bounds the scale at which lines are first looked for."""
    surrounding_angle: float | None = None
    """That of the text around the image, if the image is a small part of a page."""

    is_page: bool = False
    warp: Warp | None = None
    """Set if `image` has been straightened."""
    stamps: list[Phrase] = field(default_factory=list)
    """Those that have been erased from `image`."""
    boxes: list[RotatedBox] = field(default_factory=list)
    watermark_boxes: list[RotatedBox] = field(default_factory=list)
    """`boxes` are divided into these and `print_boxes`, so that a watermark sets no angle."""
    print_boxes: list[RotatedBox] = field(default_factory=list)
    is_clear: bool = True
    """Whether the small recognizer is sure of most of its print."""
    spare_boxes: list[RotatedBox] | None = None
    """If `boxes` are PP-OCR's, those of which the small detector was sure."""
    angle: float = 0
    bars: list[RotatedBox] = field(default_factory=list)
    bar_labels: list[Recognition] = field(default_factory=list)
    lines: list[Recognition] = field(default_factory=list)
    inks: list[Ink] = field(default_factory=list)
    """One for each direction in which text runs."""
    phrases: list[Phrase] = field(default_factory=list)
    reader: BoxReader = field(init=False)

    @property
    def is_inset(self) -> bool:
        return self.surrounding_angle is not None

    def set_boxes(self, boxes: list[RotatedBox]) -> None:
        self.boxes = boxes
        self.print_boxes, self.watermark_boxes = split_off_watermark(self.image.pixels, boxes)

    def __post_init__(self) -> None:
        self.reader = BoxReader(self.image.pixels, self.models.recognizer)
