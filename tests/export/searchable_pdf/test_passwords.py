"""A searchable PDF is locked as its source was."""

import io

import pikepdf
import pytest
from pikepdf import Dictionary
from pypdfium2 import PdfiumError

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.counting import count_and_validate
from pagemeter.documents.excerpt import excerpt
from pagemeter.documents.opening import open_in_pdfium
from pagemeter.errors import Code, Problem
from pagemeter.export.searchable_pdf.source_pdf import repair
from pdfcount import encode_password, read_pages
from tests.export.searchable_pdf.pages import opened, saved, searchable, word
from tests.export.searchable_pdf.test_pdfs import SCAN, STAMP, scan
from tests.fixtures.locked import OWNER, USER, lock
from tests.fixtures.pdf import build_pdf
from tests.fixtures.pdf_encryption import Encryption
from tests.fixtures.public_passwords import locked_files
from tests.fixtures.searchable import everything_in


def texts(data, password):
    with open_in_pdfium(Document(data, Format.PDF, 0, password=password)) as pdf:
        return [" ".join(page.get_textpage().get_text_range().split()) for page in pdf]


def assert_same_lock(result, source, revision):
    user, owner = (each.encode("utf-8" if revision == 6 else "pdfdoc") for each in (USER, OWNER))
    with pytest.raises(pikepdf.PasswordError):
        opened(result)
    with (
        pikepdf.open(io.BytesIO(source), password=user) as old,
        pikepdf.open(io.BytesIO(result), password=user) as as_user,
        pikepdf.open(io.BytesIO(result), password=owner) as as_owner,
    ):
        assert (as_user.allow, as_user.encryption.R) == (old.allow, revision)
        assert (as_user.owner_password_matched, as_owner.owner_password_matched) == (False, True)


@pytest.mark.parametrize("numbers", [[1, 2], [2]])
@pytest.mark.parametrize(("revision", "typed"), [(2, USER), (3, OWNER), (4, USER), (6, OWNER)])
def test_both_passwords_stay_whichever_was_given(revision, typed, numbers):
    source = lock(saved(scan(count=2)), revision)
    password = encode_password(source, typed)
    result = searchable(source, [word("Harbour")], count=2, numbers=numbers, password=password)
    assert texts(result, password) == ["Harbour"] * len(numbers)
    assert_same_lock(result, source, revision)


@pytest.mark.parametrize("numbers", [[1, 2], [2]])
@pytest.mark.parametrize("revision", [3, 6])
def test_a_damaged_file_stays_locked(revision, numbers):
    source = lock(saved(scan(SCAN + STAMP, count=2)), revision, is_packed=False)
    password = encode_password(source, USER)
    damaged = source.replace(b"endstream", b"enxstream")
    result = searchable(damaged, [word("Harbour")], count=2, numbers=numbers, password=password)
    assert texts(result, password) == ["Harbour Stamp"] * len(numbers)
    assert_same_lock(result, source, revision)


def test_a_repair_that_loses_the_encryption_is_not_used():
    data = build_pdf(1, objects={9: b"null"}, encryption=Encryption(4, password=b"secret"))
    with pytest.raises(PdfiumError):
        repair(Document(data, Format.PDF, 1, password=b"secret"))


@pytest.mark.parametrize("is_packed", [False, True])
def test_some_pages_take_the_keys_of_the_file_and_nothing_else(is_packed):
    pdf = scan(count=2)
    pdf.docinfo.Title = "Confidential title"
    pdf.Root.Private = pdf.make_indirect(Dictionary(Note="Confidential note"))
    pdf.pages[0].contents_add(b"% Confidential page\n")
    source = lock(saved(pdf), user="", is_packed=is_packed)
    assert everything_in(source).count(b"Confidential") >= 3
    result = searchable(source, [word("Harbour")], count=2, numbers=[2])
    assert b"Confidential" not in everything_in(result)


@pytest.mark.slow
def test_real_files_are_copied_with_their_passwords_and_without():
    refused = []
    for data, passwords, pages in locked_files():
        document = Document(data, *count_and_validate(data, 0, passwords[-1]))
        password, words = document.password, [word("Harbour", y=8)]
        try:
            result = searchable(data, words, count=pages, numbers=[pages], password=password)
        except Problem as problem:
            refused.append((passwords, problem.code))
            continue
        assert "Harbour" in texts(result, password)[0]
        with pytest.raises(pikepdf.PasswordError):
            opened(result)
        assert len(read_pages(excerpt(document, [pages], 10**8).data)) == 1
    # PDFium opens no file whose streams and strings have different crypt filters.
    assert refused == [(["Hello"], Code.UNREADABLE_DOCUMENT)]
