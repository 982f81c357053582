"""Page sizes, which never cause a refusal."""

import pytest

from pdfcount import Page, read_pages
from tests.fixtures.pdf import PAGE, build_pdf
from tests.fixtures.pdf_writer import dictionary, ref

BOX = [0, 0, 200, 100]
LETTER = (612, 792)


def page(objects=None, root=None, **entries):
    return build_pdf(1, page={"MediaBox": BOX} | entries, root=root, objects=objects)


SIZES = {
    "media box": (page(), (200, 100)),
    "reals, off the origin": (page(MediaBox=b"[-.5 +10. 99.75 60]"), (100.25, 50)),
    "other corners": (page(MediaBox=[200, 100, 0, 0]), (200, 100)),
    "indirect box and side": (page({8: [0, 0, ref(9), 5], 9: b"7"}, MediaBox=ref(8)), (7, 5)),
    "crop box": (page(CropBox=[10, 10, 60, 30]), (50, 20)),
    "crop box sticks out": (page(CropBox=[150, -50, 900, 50]), (50, 50)),
    "crop box lies outside": (page(CropBox=[300, 300, 400, 400]), (200, 100)),
    "crop box is empty": (page(CropBox=[0, 0, 0, 0]), (200, 100)),
    **{f"rotate {r}": (page(Rotate=r), (100, 200)) for r in (90, 270, -90, 450, b"90.0")},
    **{f"rotate {r}": (page(Rotate=r), (200, 100)) for r in (0, 180, 45, b"/a", b"9" * 400)},
    "user unit": (page(UserUnit=b"2.5"), (500, 250)),
    **{f"user unit {u}": (page(UserUnit=u), (200, 100)) for u in (0, -1, b"true", b"9" * 308)},
    "inherited media box": (page(MediaBox=None, root={"MediaBox": [0, 0, 3, 4]}), (3, 4)),
    "null inherits": (page(MediaBox=b"null", root={"MediaBox": [0, 0, 3, 4]}), (3, 4)),
    "inherited crop and turn": (page(root={"CropBox": [0, 0, 3, 4], "Rotate": 90}), (4, 3)),
    "own values win": (page(Rotate=0, root={"MediaBox": [0, 0, 3, 4], "Rotate": 90}), (200, 100)),
    "user unit is not inherited": (page(root={"UserUnit": 2}), (200, 100)),
    "no media box": (page(MediaBox=None), LETTER),
    "media box is a number": (page(MediaBox=4), LETTER),
    "media box is short": (page(MediaBox=[0, 0, 9]), LETTER),
    "media box is flat": (page(MediaBox=[0, 0, 9, 0]), LETTER),
    "media box is garbled": (page(MediaBox=b"[0 0 1e3 NaN]"), LETTER),
    "media box is infinite": (page(MediaBox=[0, 0, 9, b"9" * 400]), LETTER),
    "media box does not parse": (page(MediaBox=b"[0 0 } 9]"), LETTER),
    "media box is a damaged object": (page({9: b"[0 0"}, MediaBox=ref(9)), LETTER),
    "media box is a loop": (page({9: ref(9)}, MediaBox=ref(9), Rotate=ref(9)), LETTER),
    "media box repeats": (page(X=b"0 /MediaBox [0 0 3 4]"), (3, 4)),
}


@pytest.mark.parametrize(("document", "size"), SIZES.values(), ids=[name[:40] for name in SIZES])
def test_page_size(document, size):
    assert read_pages(document) == [Page(*size)]


def test_only_a_nodes_own_kids_inherit_from_it():
    inner = dictionary(Type=b"/Pages", Kids=[ref(4)], Count=1, Rotate=90)
    document = build_pdf(
        [[PAGE], PAGE], root={"MediaBox": BOX}, page={"MediaBox": None}, objects={3: inner}
    )
    assert read_pages(document) == [Page(100, 200), Page(200, 100)]


def test_after_three_damaged_boxes_only_direct_ones_are_read():
    boxes = [ref(10), ref(11), ref(12), ref(13), BOX]
    objects = {3 + i: dictionary(Type=b"/Page", MediaBox=box) for i, box in enumerate(boxes)}
    document = build_pdf(5, objects=objects | {10: b"[", 11: b"[", 12: b"[", 13: BOX})
    assert read_pages(document) == [Page(*LETTER)] * 4 + [Page(200, 100)]
