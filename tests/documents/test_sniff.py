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
COMPOUND_FILE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504)


def zipped(data, name="scan.pdf"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, data)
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
    "GIF that quotes a PDF": (encode(IMAGE, "GIF", comment="%PDF-1.7"), Format.GIF),
    "BMP": (encode(IMAGE, "BMP"), Format.BMP),
    "JP2": (encode(IMAGE, "JPEG2000"), Format.JP2),
    "JPEG 2000 codestream": (encode(IMAGE, "JPEG2000", no_jp2=True), Format.J2C),
    "HEIC": (b"\0\0\0\x18ftypheic\0\0\0\0mif1heic", Format.HEIC),
    "HEIC under the general brand": (b"\0\0\0\x18ftypmif1\0\0\0\0mif1heix", Format.HEIC),
    "AVIF under the general brand": (b"\0\0\0\x18ftypmif1\0\0\0\0mif1avif", Format.AVIF),
}

UNSUPPORTED = {
    "nothing": b"",
    "text": b"Dear customer,",
    "PDF after too much junk": b"x" * 1025 + PDF,
    "sound": b"RIFF\x24\x00\x00\x00WAVEfmt ",
    "ZIP that holds a PDF": zipped(PDF),
    "compound file that holds a PDF": COMPOUND_FILE + PDF,
    "tar that holds a PDF": tarred(PDF),
    "gzip that stores a PDF": gzip.compress(PDF, compresslevel=0, mtime=0),
    "text that starts like a BMP": b"BMW service record, 12 March",
    "video": b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + b"heic",
    "Motion JPEG 2000": b"\0\0\0\x0cjP  \r\n\x87\n\0\0\0\x14ftypmjp2",
    "JPEG XL": b"\0\0\0\x0cJXL \r\n\x87\n",
    "archive that stores a Word file": zipped(zipped(b"", "word/document.xml"), "letter.docx"),
    "archive cut off": zipped(PDF)[:100],
}


@pytest.mark.parametrize(("data", "format"), KNOWN.values(), ids=list(KNOWN))
def test_format_comes_from_the_bytes(data, format):
    assert sniff(data) is format


@pytest.mark.parametrize("data", UNSUPPORTED.values(), ids=list(UNSUPPORTED))
def test_anything_else_is_unsupported(data):
    with pytest.raises(Problem) as refused:
        sniff(data)
    assert refused.value.code is Code.UNSUPPORTED_FORMAT
    assert "office" not in refused.value.detail


OFFICE = {
    "Word": zipped(PDF, "word/document.xml"),
    "Excel": zipped(b"", "xl/workbook.xml"),
    "OpenDocument": zipped(b"", "content.xml"),
    "old Word": COMPOUND_FILE + "WordDocument".encode("utf-16-le") + PDF,
    "RTF": rb"{\rtf1 Dear customer}",
}


@pytest.mark.parametrize("data", OFFICE.values(), ids=list(OFFICE))
def test_office_document_is_refused_with_the_reason(data):
    with pytest.raises(Problem, match="page count depends on the renderer") as refused:
        sniff(data)
    assert refused.value.code is Code.UNSUPPORTED_FORMAT
