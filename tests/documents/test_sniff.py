import gzip
import io
import tarfile
import zipfile

import pytest

from pagemeter.datamodel.document import Format
from pagemeter.documents.sniff import sniff
from pagemeter.errors import Code, Problem
from tests.fixtures.scans import encode, scanned_pdf, text_image

IMAGE = text_image("Sniff")
PDF = scanned_pdf([IMAGE])


def zipped(data):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("word/embeddings/scan.pdf", data)
    return file.getvalue()


def tarred(data):
    member = tarfile.TarInfo("scan.pdf")
    member.size = len(data)
    return member.tobuf() + data


KNOWN = {
    "PDF": (PDF, Format.PDF),
    "PDF after a byte order mark": (b"\xef\xbb\xbf" + PDF, Format.PDF),
    "PDF after the most junk allowed": (b"x" * 1024 + PDF, Format.PDF),
    "PDF that looks like a tar": (PDF[:257] + b"ustar" + PDF[257:], Format.PDF),
    "PNG": (encode(IMAGE, "PNG"), Format.PNG),
    "JPEG": (encode(IMAGE, "JPEG"), Format.JPEG),
    "WebP": (encode(IMAGE, "WEBP"), Format.WEBP),
    "WebP whose size holds a newline": (b"RIFF\n\x00\x00\x00WEBPVP8 ", Format.WEBP),
    "JPEG that quotes a PDF": (encode(IMAGE, "JPEG", comment="%PDF-1.7"), Format.JPEG),
    "TIFF that quotes a PDF": (encode(IMAGE, "TIFF", description="%PDF-1.7"), Format.TIFF),
}

UNSUPPORTED = {
    "nothing": b"",
    "text": b"Dear customer,",
    "PDF after too much junk": b"x" * 1025 + PDF,
    "sound": b"RIFF\x24\x00\x00\x00WAVEfmt ",
    "Word file that holds a PDF": zipped(PDF),
    "old Word file that holds a PDF": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + PDF,
    "tar that holds a PDF": tarred(PDF),
    "gzip that stores a PDF": gzip.compress(PDF, compresslevel=0, mtime=0),
    "GIF that quotes a PDF": encode(IMAGE.convert("1"), "GIF", comment="%PDF-1.7"),
}


@pytest.mark.parametrize(("data", "format"), KNOWN.values(), ids=list(KNOWN))
def test_format_comes_from_the_bytes(data, format):
    assert sniff(data) is format


@pytest.mark.parametrize("data", UNSUPPORTED.values(), ids=list(UNSUPPORTED))
def test_anything_else_is_unsupported(data):
    with pytest.raises(Problem) as refused:
        sniff(data)
    assert refused.value.code is Code.UNSUPPORTED_FORMAT
