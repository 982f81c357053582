"""Words over a PDF's pages, as PDFium and Poppler find them."""

import math
import random

import pikepdf
import pytest
from pikepdf import Dictionary, Name
from PIL import Image

from pagemeter.datamodel.geometry import rotate
from pagemeter.datamodel.page import ILLEGIBLE, Font
from pagemeter.errors import Code, Problem
from tests.export.searchable_pdf.pages import opened, saved, searchable, word
from tests.fixtures.scans import scanned_pdf
from tests.fixtures.searchable import (
    needs_poppler_and_qpdf,
    pdfium_find,
    pdfium_render,
    pdfium_text,
    poppler_find,
    poppler_render,
    poppler_text,
    run,
)

pytestmark = needs_poppler_and_qpdf

HELVETICA = {"/Type": Name.Font, "/Subtype": Name.Type1, "/BaseFont": Name.Helvetica}
SCAN = "q 300 0 0 200 0 0 cm /image Do Q "
OLD = "BT /F 12 Tf 75 146 Td (0ld w0rds) Tj ET "
STAMP = "BT 0 Tr /F 12 Tf 20 20 Td (Stamp) Tj ET "


def scan(content=SCAN, count=1, form="", **entries):
    """Pages of 300 by 200 points, each with a picture of its own."""
    noise = [random.Random(n).randbytes(150 * 100) for n in range(count)]
    pdf = opened(scanned_pdf([Image.frombytes("L", (150, 100), each) for each in noise], dpi=36))
    shared = pdf.make_stream(form.encode(), Subtype=Name.Form, BBox=[0, 0, 300, 200])
    shared.Resources = Dictionary(Font=Dictionary(F=HELVETICA))
    for page in pdf.pages:
        page.Contents = pdf.make_stream(content.encode())
        page.Resources.Font = Dictionary(F=HELVETICA)
        page.Resources.XObject.Form = shared
        for key, value in entries.items():
            page[f"/{key}"] = value
    return pdf


def checked(source, *lines, **options):
    result = searchable(source, *lines, **options)
    run("qpdf", result, "--check")
    assert pdfium_render(result) == pdfium_render(source)
    assert poppler_render(result) == poppler_render(source)
    return result


def texts(data):
    assert pdfium_text(data) == poppler_text(data)
    return pdfium_text(data)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
@pytest.mark.parametrize("degrees", [0, 4, 90, 180, -93])
def test_a_word_is_found_on_its_print_on_a_rotated_and_cropped_page(rotation, degrees):
    source = saved(scan(Rotate=rotation, CropBox=[30, 20, 280, 190]))
    result = checked(source, [word("Harbour", 100, 50, angle=math.radians(degrees))])
    box = (93, 20, 107, 80) if abs(degrees) in (90, 93) else (70, 43, 130, 57)
    for find in (pdfium_find, poppler_find):
        assert find(result, "Harbour") == [pytest.approx(box, abs=1.1)]


def test_a_steep_word_follows_its_print():
    result = checked(saved(scan()), [word("Harbour", angle=math.pi / 4)])
    assert pdfium_find(result, "Harbour") == [pytest.approx((74, 24, 126, 76), abs=1.1)]


@pytest.mark.parametrize("degrees", [0, 2, -3])
def test_lines_are_copied_in_order_with_their_spaces(degrees):
    angle, rows = math.radians(degrees), ["pay the quoted price", "for each page read"]
    lines = [
        [
            word(text, *rotate(50 + 45 * column, 60 + 20 * row, angle), length=40, angle=angle)
            for column, text in enumerate(line.split())
        ]
        for row, line in enumerate(rows)
    ]
    assert texts(checked(saved(scan()), *lines)) == [" ".join(rows)]


@pytest.mark.parametrize("text", ["Grüße", "Привет", "東京都", "हिन्दी", "(a\\b)", "$75¹", "☒"])
def test_any_script_is_found_and_copied(text):
    result = checked(saved(scan()), [word(text)])
    assert texts(result) == [text]
    assert len(pdfium_find(result, text)) == 1


def test_a_character_beyond_sixteen_bits_is_copied_whole():
    assert texts(checked(saved(scan()), [word("𠮷田")])) == ["𠮷田"]


@pytest.mark.parametrize("line", ["مرحبا بالعالم الجميل", "שלום עולם יפה"])
def test_a_right_to_left_line_is_copied_in_reading_order(line):
    words = [word(text, 200 - 55 * n, length=50) for n, text in enumerate(line.split())]
    result = checked(saved(scan()), words)
    assert texts(result) == [line]
    assert pdfium_find(result, line.split()[0]) == [pytest.approx((175, 43, 225, 57), abs=1.1)]


@pytest.mark.parametrize("leftover", ["q 2 0 0 2 9 9 cm", "0 0 1 1 re W n 9 Tc"])
def test_the_state_that_a_page_leaves_behind_moves_no_word(leftover):
    result = checked(saved(scan(SCAN + leftover)), [word("Harbour")])
    assert pdfium_find(result, "Harbour") == [pytest.approx((70, 43, 130, 57), abs=1.1)]


OLD_LAYERS = {
    "invisible": {"content": f"{SCAN} 3 Tr {OLD} {STAMP}"},
    "under the picture": {"content": OLD + SCAN + STAMP},
    "in a shared form": {"content": f"{SCAN} /Form Do {STAMP}", "form": f"3 Tr {OLD}"},
    "in a moved form, under the picture": {
        "content": f"q 1 0 0 1 0 100 cm /Form Do Q {SCAN} {STAMP}",
        "form": OLD.replace("146", "46"),
    },
    "by every operator": {
        "content": f"{SCAN} BT 3 Tr /F 12 Tf 20 TL 20 80 Td () Tj [(a) 9 (b)] TJ [5] TJ "
        "(c) ' 0 1 (d) \" 0 Tr (Stamp) ' ET"
    },
}


@pytest.mark.parametrize("layer", OLD_LAYERS)
def test_an_old_ocr_layer_is_replaced_and_visible_text_stays(layer):
    result = checked(saved(scan(count=2, **OLD_LAYERS[layer])), [word("Harbour")], count=2)
    assert texts(result) == ["Harbour Stamp"] * 2


def test_invisible_text_stays_if_its_width_places_visible_text():
    source = saved(scan(f"{SCAN} BT /F 12 Tf 20 20 Td 3 Tr (Old ) Tj 0 Tr (Stamp) Tj ET"))
    assert texts(checked(source, [word("Harbour")])) == ["Harbour Old Stamp"]


def test_only_words_that_the_page_lacks_are_added():
    source = saved(scan(SCAN + STAMP + "BT /F 12 Tf 200 20 Td (47) Tj ET"))
    seen = [word("Harbour")], [word("Stanp", 37, 176, 38), word("47", 207, 176, 16)]
    others = [word("digital", font=Font(12)), word(ILLEGIBLE, y=90, length=20)]
    assert texts(checked(source, *seen, others)) == ["Harbour Stamp 47"]
    assert pdfium_find(searchable(source, [word("41", 207, 176, 16)]), "41")


def test_an_unread_page_gets_no_words_and_keeps_what_it_had():
    source = saved(scan(f"{SCAN} 3 Tr {OLD}"))
    assert searchable(source, [word("little", length=20), word(ILLEGIBLE, 200)]) == source


@pytest.mark.parametrize("layer", ["invisible", "under the picture"])
@pytest.mark.parametrize("rotation", [0, 90])
def test_old_words_stay_where_the_print_is_illegible(layer, rotation):
    old = "BT /F 12 Tf 70 146 Td [(Harb0ur) -2000 (pay 45)] TJ 0 -100 Td (stray) Tj ET "
    content = f"{SCAN} 3 Tr {old}" if layer == "invisible" else old + SCAN
    source = saved(scan(content, Rotate=rotation))

    def placed(text, x, y, length):
        return word(text, *((200 - y, x) if rotation else (x, y)), length, angle=rotation / 57.3)

    line = [placed("Harbour", 95, 50, 50), placed(ILLEGIBLE, 150, 50, 25)]
    result = checked(source, line, [placed("Lane", 85, 150, 30)])
    assert pdfium_text(result) == ["Harbour pay 45 Lane"]
    assert pdfium_find(result, "pay") == [pytest.approx(pdfium_find(source, "pay")[0], abs=5)]


def tagged(content, **options):
    pdf = scan(content, StructParents=0, **options)
    root = pdf.make_indirect(Dictionary(Type=Name.StructTreeRoot))
    root.K = pdf.make_indirect(Dictionary(S=Name.P, P=root, Pg=pdf.pages[0].obj, K=0))
    root.ParentTree = Dictionary(Nums=[0, [root.K]])
    pdf.Root.StructTreeRoot, pdf.Root.MarkInfo = root, Dictionary(Marked=True)
    return saved(pdf)


@pytest.mark.parametrize("marked", ["3 Tr " + OLD, OLD, "/Form Do "])
def test_tags_keep_their_text_and_only_missing_words_are_added(marked):
    untagged = "BT 3 Tr /F 12 Tf 20 60 Td (stray) Tj ET"
    source = tagged(f"/P <</MCID 0>> BDC {marked} EMC {SCAN} {untagged}", form=f"3 Tr {OLD}")
    result = checked(source, [word("0ld", 50, length=20), word("words", 115, length=35)])
    assert b'"0ld w0rds"' in run("pdfinfo", result, "-struct-text")
    assert sorted(pdfium_text(result)[0].split()) == ["0ld", "w0rds", "words"]


def test_a_whole_document_keeps_its_parts_and_grows_only_by_its_text():
    pdf = scan(count=3)
    pdf.docinfo.Title = "Deeds"
    with pdf.open_metadata(update_docinfo=False) as metadata:
        metadata["dc:title"] = "Deeds"
    with pdf.open_outline() as outline:
        outline.root.append(pikepdf.OutlineItem("Last", 2))
    link = Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], Dest=[pdf.pages[1].obj, Name.Fit])
    pdf.pages[0].Annots = [pdf.make_indirect(link)]
    source = saved(pdf)
    result = checked(source, [word("Harbour")], count=3)
    assert len(result) - len(source) < 2500
    with opened(result) as new:
        assert new.docinfo.Title == new.open_metadata()["dc:title"] == "Deeds"
        assert new.Root.Outlines.First.Dest[0].objgen == new.pages[2].objgen
        assert new.pages[0].Annots[0].Dest[0].objgen == new.pages[1].objgen
    assert all(page.Resources.XObject.image.read_raw_bytes() in result for page in pdf.pages)


def test_an_excerpt_holds_nothing_of_the_other_pages():
    pdf = scan(count=3)
    link = Dictionary(Subtype=Name.Link, Rect=[0, 0, 9, 9], Dest=[pdf.pages[0].obj, Name.Fit])
    pdf.pages[1].Annots = [pdf.make_indirect(link)]
    result = searchable(saved(pdf), [word("Harbour")], count=3, numbers=[2])
    run("qpdf", result, "--check")
    assert pdfium_render(result) == pdfium_render(saved(pdf))[1:2]
    held = [page.Resources.XObject.image.read_raw_bytes() in result for page in pdf.pages]
    assert held == [False, True, False]


@pytest.mark.parametrize("numbers", [[1, 2], [2]])
def test_an_encrypted_file_keeps_its_permissions(numbers):
    allow = pikepdf.Permissions(print_highres=False, modify_other=False)
    source = saved(scan(count=2), encryption=pikepdf.Encryption(owner="secret", R=4, allow=allow))
    result = searchable(source, [word("Harbour")], count=2, numbers=numbers)
    assert texts(result) == ["Harbour"] * len(numbers)
    with opened(result) as new:
        assert (new.is_encrypted, new.allow, new.owner_password_matched) == (True, allow, False)


def signed(pdf):
    """Its stamp is in the bottom left corner of the first page."""
    value = pdf.make_indirect(Dictionary(ByteRange=[0, 1, 2, 3], Contents="signed"))
    look = pdf.make_stream(b"0 0 40 20 re S", Subtype=Name.Form, BBox=[0, 0, 40, 20])
    field = Dictionary(FT=Name.Sig, T="s", V=value, Subtype=Name.Widget, Rect=[9, 9, 49, 29])
    field.AP = Dictionary(N=look)
    pdf.pages[0].Annots = fields = [pdf.make_indirect(field)]
    pdf.Root.AcroForm = Dictionary(Fields=fields, SigFlags=3)
    pdf.Root.Perms = Dictionary(DocMDP=value)
    return saved(pdf)


def test_a_signature_is_removed_only_if_the_file_must_change():
    source = signed(scan())
    assert searchable(source) == source
    assert b"ByteRange" in source
    assert b"ByteRange" not in checked(source, [word("Harbour")])


def test_neither_its_stamp_nor_a_logo_costs_a_digital_file_its_signature():
    source, stamp = signed(scan(STAMP)), [word("Signed", 29, 181, 30)]
    digital = [word("Quotation", 60 * n, font=Font(12)) for n in (1, 2, 3)]
    assert searchable(source, stamp) == source
    assert searchable(source, digital, [word("Logo", y=20)], stamp) == source
    table = [word("Scanned", 60 * n, 100) for n in (1, 2, 3)]
    assert pdfium_find(searchable(source, digital, table, stamp), "Scanned")
    assert b"ByteRange" not in searchable(signed(scan(count=2)), stamp, count=2, numbers=[1])
    assert pdfium_find(searchable(saved(scan(STAMP)), digital, [word("Logo", y=20)]), "Logo")


def test_a_damaged_file_keeps_the_content_that_was_read():
    source = saved(scan(SCAN + STAMP), compress_streams=False)
    damaged = source.replace(b"ET \nendstream", b"ET \nenxstream")
    assert damaged != source
    result = searchable(damaged, [word("Harbour")])
    run("qpdf", result, "--check")
    assert pdfium_text(result) == ["Harbour Stamp"]


def test_a_pdf_over_the_limit_is_refused():
    with pytest.raises(Problem) as refusal:
        searchable(saved(scan()), [word("Harbour")], bytes_max=1000)
    assert refusal.value.code is Code.DOCUMENT_TOO_LARGE
