"""What the stages know of one page. Each stage adds to it."""

from dataclasses import dataclass, field

from pagemeter.datamodel.options import OcrOptions
from pagemeter.datamodel.page import Block, Link
from pagemeter.documents.outline import DeclaredHeading
from pagemeter.documents.pdf import PdfPage
from pagemeter.documents.raster import PageImage
from pagemeter.engine.layout.state import Frame
from pagemeter.engine.ocr.models import Models
from pagemeter.engine.text_layer.regions import Region, RegionCache
from pagemeter.engine.text_layer.state import LayerState
from pagemeter.engine.transcript import Transcript


@dataclass
class PageState:
    source: PdfPage | PageImage
    options: OcrOptions
    models: Models
    layer: LayerState | None = None
    """A PDF's own text, for as long as it proves usable."""
    known_regions: RegionCache = field(default_factory=RegionCache)
    declared_headings: list[DeclaredHeading] = field(default_factory=list)
    """Its bookmarks, and then its tags."""

    regions: list[Region] = field(default_factory=list)
    """What OCR reads: the whole page, or what its text layer leaves."""
    transcript: Transcript | None = None
    links: list[Link] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    """The text, by the direction in which it runs."""
    blocks: list[Block] = field(default_factory=list)

    @property
    def image(self) -> PageImage:
        return self.source.image if isinstance(self.source, PdfPage) else self.source
