"""The caller's own pages as a PDF, with the words that OCR read laid invisibly over them.

In each page's OCR process:
    extract        the words that the page lacks, placed by `leveling` and ordered by `bidi`
    existing_text  what a PDF's page already spells, and which of its text is hidden
    illegible      the hidden words to keep, where OCR could not read the print
    overlay        the words to draw and the text to remove, packed for the writer

After a model has read part of a page, `from_tree` runs those again.

Once for the document, in another process:
    writer         the stages
    source_pdf     a PDF's repair, its signatures and its encryption
    image_pages    an image's or a TIFF's pages, and their color profiles through `icc`
    image_streams  their pixels, with `strip_metadata` and `jpeg_strips`
    flattening     replaces a page that holds text under a bar with a picture of it
    strip_text     removes the old text
    content        draws the new words, in the glyphless `font`
"""

from collections.abc import Mapping

from pagemeter.datamodel.document import Document


def write_pdf(document: Document, overlays: Mapping[int, bytes | None], bytes_max: int) -> bytes:
    """`overlays` has each selected page's number, ascending. This runs in a worker."""
    # The server imports this module to name the function, and must load no native library.
    from pagemeter.export.searchable_pdf.writer import write

    return write(document, overlays, bytes_max)
