"""What the stages of the text layer know of one page."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pagemeter.datamodel.geometry import Box, RotatedBox
from pagemeter.datamodel.page import Phrase
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import PageImage
from pagemeter.engine.text_layer.fields import Field, hidden_fields
from pagemeter.engine.text_layer.font_check import FontCheck
from pagemeter.engine.text_layer.glyphs import Glyph
from pagemeter.engine.text_layer.handles import hidden
from pagemeter.engine.text_layer.symbols import CHECKED
from pagemeter.engine.text_layer.transform import PageTransform
from pagemeter.engine.text_layer.visibility import Visibility
from pagemeter.engine.text_layer.words import LayerWord


@dataclass
class LayerState:
    page: PdfPage
    font_check: FontCheck

    glyphs: list[Glyph] = field(default_factory=list)
    fields: list[Field] = field(default_factory=list)
    seen: Visibility | None = None
    """None if the page has neither glyphs nor fields."""
    is_complete: bool = True
    """False once a glyph or a field has been left for OCR to read as it is drawn."""
    words: list[LayerWord] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    """The same words, joined, and the values of the fields."""
    bars: list[RotatedBox] = field(default_factory=list)
    """Black ones in the flow of the text, whether or not any text is left under them."""
    background: PageImage | None = None
    """The page without what the layer gives, at a low resolution. None if it gives nothing."""
    ocr_regions: list[Box] = field(default_factory=list)
    """Where something else is drawn: images, outlines, annotations, or text in a broken font."""

    @property
    def checkboxes(self) -> list[Box]:
        to_pixels = PageTransform(self.page)
        buttons = [to_pixels(each.edges).bounds for each in self.fields if each.is_button]
        return buttons + [word.box.bounds for word in self.words if word.text == CHECKED]

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Leaves the words and the fields out of whatever is rendered in the block."""
        objects = (handle for word in self.words for handle in word.objects)
        with hidden_fields(self.page, self.fields), hidden(objects):
            yield
