"""What a worker can be asked to do.

The server imports this module to name the functions, so each imports the engine only when it runs.
"""

from dataclasses import dataclass
from pathlib import Path

from pagemeter.documents import Format
from pagemeter.providers.protocol import Page


@dataclass(frozen=True)
class Spool:
    """A document in a temporary file, which exists for as long as its read."""

    path: Path
    format: Format
    page_count: int


def load_models() -> None:
    from pagemeter.providers.local import engine

    engine.load_models()


def read_page(spool: Spool, number: int) -> Page:
    from pagemeter.providers.local import engine, raster, shelf

    if spool.format is Format.PDF:
        with shelf.borrow(spool.path, spool.page_count) as pdf:
            picture = pdf.render(number)
    else:
        picture = raster.decode_image(spool.path, spool.format)
    lines = engine.read_lines(picture)
    return Page(
        number=number,
        text="\n".join(line.text for line in lines),
        source="ocr",
        width=picture.width,
        height=picture.height,
        lines=lines,
    )
