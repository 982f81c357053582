import io
import random
from dataclasses import replace

import pikepdf
import pytest

from pdfcount import Reason, Refusal, count_pages, read_pages
from tests.fixtures.pdf import build_pdf, page_tree
from tests.fixtures.pdf_encryption import SCHEMES, Encryption
from tests.fixtures.pdf_writer import Writer, dictionary, ref

each_scheme = pytest.mark.parametrize("scheme", SCHEMES.values(), ids=list(SCHEMES))


def locked(revision, /, method=None, **entries):
    return build_pdf(3, layout="packed", encryption=Encryption(revision, method, entries=entries))


def with_aes_data(stored):
    writer = Writer(seal=lambda *_: stored)
    writer.pack(page_tree(3))
    return writer.xref_stream(**Encryption(4).trailer)


@each_scheme
def test_a_tree_in_encrypted_object_streams_is_counted(scheme):
    document = build_pdf(3, layout="packed", encryption=scheme)
    assert count_pages(document) == len(read_pages(document)) == 3
    with pikepdf.open(io.BytesIO(document), attempt_recovery=False) as peer:
        assert (peer.is_encrypted, len(peer.pages)) == (True, 3)


@each_scheme
def test_a_password_is_required_even_where_the_tree_is_plain(scheme):
    with pytest.raises(Refusal) as refused:
        count_pages(build_pdf(3, encryption=replace(scheme, password=b"secret")))
    assert refused.value.reason is Reason.PASSWORD_REQUIRED
    assert refused.value.code == "password_required"


@pytest.fixture(scope="module")
def manual():
    """A thousand pages with 100 links each. qpdf puts every page in an object stream of its own."""
    rng, pdf = random.Random(1), pikepdf.new()
    link = (
        b"<</Type/Annot/Subtype/Link/Border[0 0 0]/Rect[%.3f %.3f %.3f %.3f]"
        b"/A<</S/URI/URI(https://example.com/manual/%x)>>>>"
    )

    def new_link():
        corners = (rng.uniform(50, 600) for _ in range(4))
        return pdf.make_indirect(pikepdf.Object.parse(link % (*corners, rng.getrandbits(32))))

    for _ in range(1000):
        pdf.add_blank_page().Annots = pikepdf.Array([new_link() for _ in range(100)])
    return pdf


@pytest.mark.no_cover
@pytest.mark.parametrize("revision", [4, 6], ids=["AES-128", "AES-256"])
def test_a_long_manual_in_encrypted_object_streams_is_walked(manual, revision):
    saved, encryption = io.BytesIO(), pikepdf.Encryption(owner="owner", user="", R=revision)
    manual.save(saved, object_stream_mode=pikepdf.ObjectStreamMode.generate, encryption=encryption)
    assert len(read_pages(saved.getvalue())) == 1000


ACCEPTED = {
    "/P without its sign": locked(3, P=2**32 - 3904),
    "/Length in bytes": locked(3, Length=16),
    "no /Length for 40 bits": locked(2, V=2, Length=None),
    "/StmF /Identity": locked(4, "Identity", StmF=b"/Identity"),
    "a filter with no method": locked(4, "Identity", StmF=b"/A", CF=dictionary(A=b"<<>>")),
}


@pytest.mark.parametrize("document", ACCEPTED.values(), ids=list(ACCEPTED))
def test_an_unambiguous_error_is_tolerated(document):
    assert count_pages(document) == 3


REFUSED = {
    "public key": (locked(4, Filter=b"/Adobe.PubSec"), Reason.ENCRYPTED, "handler"),
    "unpublished version": (locked(3, V=3), Reason.ENCRYPTED, "/V 3"),
    "later revision": (locked(5, R=7), Reason.ENCRYPTED, "/R 7"),
    "another version's cipher": (locked(4, "AESV3"), Reason.ENCRYPTED, "method"),
    "no such filter": (locked(4, StmF=b"/Other"), Reason.MALFORMED, "/StmF"),
    "/StmF is no name": (locked(4, StmF=b"[]"), Reason.MALFORMED, "/StmF"),
    "no /P": (locked(3, P=None), Reason.MALFORMED, "/P is not"),
    "no /UE": (locked(5, UE=None), Reason.MALFORMED, "/UE is not"),
    "odd key length": (locked(3, Length=129), Reason.MALFORMED, "/Length"),
    "/StmF twice": (locked(4, StmF=b"/StdCF /StmF /Identity"), Reason.MALFORMED, "repeats"),
    "/Encrypt is a number": (build_pdf(3, Encrypt=1), Reason.MALFORMED, "not a dictionary"),
    "/Encrypt in an object stream": (
        build_pdf(
            3,
            layout="packed",
            objects={9: Encryption(3, file_id=None).trailer["Encrypt"]},
            Encrypt=ref(9),
        ),
        Reason.MALFORMED,
        "needs an object stream",
    ),
    "half a block": (with_aes_data(bytes(40)), Reason.MALFORMED, "whole blocks"),
    "no padding": (with_aes_data(bytes(32)), Reason.MALFORMED, "padding"),
    "too much to decrypt": (with_aes_data(bytes(20 * 2**20)), Reason.TOO_LARGE, "steps"),
}


@pytest.mark.parametrize(("document", "reason", "detail"), REFUSED.values(), ids=list(REFUSED))
def test_a_refusal_names_its_reason(document, reason, detail):
    with pytest.raises(Refusal, match=detail) as refused:
        count_pages(document)
    assert (refused.value.reason, refused.value.code) == (reason, "unreadable_document")
