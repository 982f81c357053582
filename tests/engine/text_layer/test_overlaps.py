from contextlib import closing

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.pdf import Pdf
from pagemeter.engine.text_layer.glyphs import extract_glyphs
from pagemeter.engine.text_layer.overlaps import drop_overprints, join_arabic_ligatures
from pagemeter.engine.text_layer.words import group_words
from tests.fixtures.digital import digital_pdf, text


def words_of(page):
    return group_words(join_arabic_ligatures(drop_overprints(extract_glyphs(page))), page)


def test_lam_comes_before_alef_in_their_ligature():
    pdf = Pdf(Document(digital_pdf(text(72, 700, "dbc", font="A")), Format.PDF, 1))
    with pdf.page(1) as page:
        assert [word.text for word in words_of(page)] == ["خلال"]
    pdf.close()


def test_the_end_of_a_ligature_is_no_copy_of_the_letter_before_it():
    document = Document(digital_pdf(text(72, 700, "dimcult", font="I")), Format.PDF, 1)
    with closing(Pdf(document)) as pdf, pdf.page(1) as page:
        assert [word.text for word in words_of(page)] == ["difficult"]
