import io
import shutil
import subprocess
import unicodedata
from dataclasses import replace

import pikepdf
import pytest

from pdfcount import Reason, Refusal, count_pages, encode_password, read_pages
from pdfcount._passwords import encodings_of
from tests.fixtures.locked import OWNER, USER, lock
from tests.fixtures.pdf import build_pdf
from tests.fixtures.pdf_encryption import SCHEMES, Encryption
from tests.fixtures.public_passwords import locked_files

THREE = build_pdf(3)


def locked_with(password, revision):
    return build_pdf(3, layout="packed", encryption=Encryption(revision, password=password))


def assert_refused(data, password):
    with pytest.raises(Refusal) as refused:
        count_pages(data, password=password)
    assert refused.value.reason is Reason.PASSWORD_REQUIRED
    return str(refused.value)


@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=list(SCHEMES))
def test_either_password_opens_every_scheme_and_no_other_does(scheme):
    data = build_pdf(3, layout="packed", encryption=replace(scheme, password=b"secret"))
    assert count_pages(data, password="secret") == len(read_pages(data, password=b"owner")) == 3
    assert "Secret" not in assert_refused(data, "Secret")


@pytest.mark.no_cover
@pytest.mark.skipif(not shutil.which("qpdf"), reason="needs qpdf")
@pytest.mark.parametrize(
    "options",
    ["40", "128 --use-aes=n", "128 --force-V4", "128 --use-aes=y", "256 --force-R5", "256"],
)
def test_qpdf_encodes_a_password_as_its_revision_asks(options, tmp_path):
    (tmp_path / "plain.pdf").write_bytes(THREE)
    command = ["qpdf", "--allow-weak-crypto", "--object-streams=generate", "--encrypt", USER, OWNER]
    data = subprocess.check_output([*command, *options.split(), "--", tmp_path / "plain.pdf", "-"])
    assert count_pages(data, password=USER) == count_pages(data, password=OWNER) == 3


@pytest.mark.parametrize(
    ("revision", "typed", "stored"),
    [
        (3, "Łuk€", b"\x95uk\xa0"),
        (3, unicodedata.normalize("NFD", "grün"), b"gr\xfcn"),
        (4, "grün", "grün".encode()),
        (2, "5€", b"5\x80"),
        (2, "grün", b"gr\x9fn"),
        (4, "пароль", "пароль".encode("cp1251")),
        (4, "密码", "密码".encode("gbk")),
        (4, "a" * 40, b"a" * 32),
        (3, "a(", b"a("),
        (5, "\u2168\u00a0a\u00adb", b"IX ab"),
        (5, "x²", "x²".encode()),
        (5, "ü" * 70, ("ü" * 70).encode()[:127]),
    ],
    ids=[
        *("PDFDocEncoding", "decomposed", "UTF-8", "Windows", "Mac", "Cyrillic", "Chinese"),
        *("over 32 bytes", "ends like the padding", "SASLprep", "no SASLprep", "over 127 bytes"),
    ],
)
def test_a_password_is_found_as_its_writer_encoded_it(revision, typed, stored):
    data = locked_with(stored, revision)
    assert encode_password(data, typed) == stored
    assert count_pages(data, password=typed) == count_pages(data, password=stored) == 3


def test_pdfdocencoding_is_qpdfs():
    codes = bytes([*range(0x18, 0x7F), *range(0x80, 0x9F), *range(0xA0, 0xAD), *range(0xAE, 0x100)])
    text = codes.decode("pdfdoc_pikepdf")
    assert b"".join(encodings_of(character, 3)[0] for character in text) == codes


def test_the_owners_password_gives_the_users_only_up_to_revision_4():
    assert encode_password(locked_with(b"secret", 4), "owner") == b"secret"
    assert encode_password(locked_with(b"secret", 5), "owner") == b"owner"


def test_a_short_key_may_be_hashed_as_qpdf_hashes_it():
    class ShortDigests(Encryption):
        def _stretch(self, seed, kept):
            return super()._stretch(seed, self._key_bytes)

    data = build_pdf(3, layout="packed", encryption=ShortDigests(3, bits=40, password=b"secret"))
    with pikepdf.open(io.BytesIO(data), password="owner") as peer:
        assert peer.owner_password_matched
    assert count_pages(data, password="owner") == 3


@pytest.mark.parametrize("data", [THREE, locked_with(b"", 3), locked_with(b"", 5)], ids="035")
def test_a_password_is_ignored_where_none_is_needed(data):
    assert count_pages(data, password="other") == count_pages(data, password=b"other") == 3
    assert encode_password(data, "owner") == b""


@pytest.mark.parametrize("revision", [3, 5])
def test_a_password_that_no_encoding_can_hold_is_wrong(revision):
    assert_refused(locked_with(b"secret", revision), "\ud800")


@pytest.mark.no_cover
def test_a_long_password_uses_none_of_the_files_steps():
    """These hashes would take more steps than a file has."""
    owner = "²" * 63
    assert count_pages(lock(THREE, 6, owner=owner), password=owner) == 3


@pytest.mark.slow
def test_real_files_open_with_their_published_passwords():
    for data, passwords, pages in locked_files():
        assert [len(read_pages(data, password=each)) for each in passwords] == [pages] * len(
            passwords
        )
