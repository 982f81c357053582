"""Valid files of every layout give their true count, and two other readers agree."""

import io
from contextlib import closing

import pikepdf
import pypdfium2
import pytest

from pdfcount import count_pages, read_pages
from tests.fixtures.pdf import LAYOUTS, PAGE, build_pdf, linearized, page_tree
from tests.fixtures.pdf_writer import (
    AVERAGE,
    FREE,
    NONE,
    PAETH,
    PLAIN,
    SUB,
    UP,
    Encoding,
    Writer,
    ref,
)

TAGS = {"none": NONE, "sub": SUB, "up": UP, "average": AVERAGE, "paeth": PAETH}
ENCODINGS = {
    "unfiltered": PLAIN,
    "tiff": Encoding(predictor=2),
    "tiff, two colours": Encoding(predictor=2, colors=2, columns=5),
    **{name: Encoding(predictor=10 + tag, tags=(tag,)) for name, tag in TAGS.items()},
    "every tag in turn": Encoding(predictor=15, tags=tuple(TAGS.values())),
    "tags overrule /Predictor": Encoding(predictor=12, tags=(PAETH, SUB)),
    "three colours": Encoding(predictor=15, tags=(SUB, AVERAGE, PAETH), colors=3, columns=4),
    "up, across rows": Encoding(predictor=12, columns=5),
}


def hybrid_after_free_entry():
    """Word's layout: the first table lists as free what the second one's /XRefStm supplies."""
    objects, writer = page_tree(3), Writer()
    root = objects.pop(2)
    writer.add_all(objects)
    writer.rows[2] = FREE
    writer.table()
    writer.pack({2: root})
    return writer.hybrid()


VALID = {
    **{layout: (build_pdf(3, layout=layout), 3) for layout in LAYOUTS},
    **{
        f"{layout}, lines end in {eol}": (build_pdf(3, layout=layout, eol=eol), 3)
        for layout in LAYOUTS
        for eol in (b"\r", b"\r\n")
    },
    **{
        f"xref stream, {name}": (build_pdf(40, layout="stream", encoding=encoding), 40)
        for name, encoding in ENCODINGS.items()
    },
    **{
        f"object stream, {name}": (build_pdf(9, layout="packed", packing={"encoding": encoding}), 9)
        for name, encoding in ENCODINGS.items()
    },
    **{
        f"/W {widths}": (build_pdf(3, layout="stream", widths=widths), 3)
        for widths in [(1, 2, 1), (0, 2, 0), (2, 3, 0), (1, 8, 2)]
    },
    **{
        f"{old} updated by {new}": (build_pdf(3, layout=old, updates=[(page_tree(5), new)]), 5)
        for old in LAYOUTS
        for new in LAYOUTS
    },
    "an update drops a page": (build_pdf(3, updates=[{2: page_tree(2)[2]}]), 2),
    "64 sections": (build_pdf(3, updates=[{9: b"0"}] * 63), 3),
    "/Prev points forward, and /N is wrong": (linearized(3, claimed=7), 3),
    "an older free entry does not hide a hybrid's object": (hybrid_after_free_entry(), 3),
    "nested tree": (build_pdf([PAGE, [PAGE, [PAGE, PAGE]], PAGE]), 5),
    "empty inner node": (build_pdf([PAGE, [], PAGE]), 2),
    "long /Kids": (build_pdf(200), 200),
    "indirect /Count": (build_pdf(3, count=ref(9), objects={9: b"3"}), 3),
    "indirect /Count, packed": (build_pdf(3, count=ref(9), objects={9: b"3"}, layout="packed"), 3),
    "indirect /Kids": (build_pdf(1, root={"Kids": ref(9)}, objects={9: [ref(3)]}), 1),
    "filter in an array": (build_pdf(3, layout="packed", Filter=[b"/FlateDecode"]), 3),
}
EACH = pytest.mark.parametrize(("document", "pages"), VALID.values(), ids=list(VALID))


@EACH
def test_valid_file_gives_its_count(document, pages):
    assert count_pages(document) == pages
    assert len(read_pages(document)) == pages


@EACH
def test_other_readers_agree_with_the_fixture(document, pages):
    with closing(pypdfium2.PdfDocument(document)) as pdfium:
        assert len(pdfium) == pages
    with pikepdf.open(io.BytesIO(document), attempt_recovery=False) as qpdf:
        assert len(qpdf.pages) == pages


@pytest.mark.parametrize("linearize", [False, True])
@pytest.mark.parametrize("streams", ["disable", "generate"])
def test_file_written_by_qpdf(linearize, streams):
    written = io.BytesIO()
    with pikepdf.new() as pdf:
        for width in range(100, 250):
            pdf.add_blank_page(page_size=(width, 50))
        mode = getattr(pikepdf.ObjectStreamMode, streams)
        pdf.save(written, linearize=linearize, object_stream_mode=mode)
    assert count_pages(written.getvalue()) == 150
    assert [page.width for page in read_pages(written.getvalue())] == list(range(100, 250))


def test_a_bytearray_is_read_like_bytes():
    assert len(read_pages(bytearray(build_pdf(200)))) == 200
