import io
import random

import numpy as np
import pikepdf
import pypdfium2 as pdfium
import pytest
from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.documents.excerpt import excerpt
from pagemeter.errors import Code, Problem
from tests.fixtures.scans import TERMS, text_image

ROOMY = 10**8
PRINT = text_image(*TERMS["1. Payment"] * 3).convert("L")


def saved(pdf):
    pdf.save(file := io.BytesIO())
    return Document(file.getvalue(), Format.PDF, len(pdf.pages))


def tiff(frames, **options):
    frames[0].save(file := io.BytesIO(), "TIFF", save_all=True, append_images=frames[1:], **options)
    return Document(file.getvalue(), Format.TIFF, len(frames))


def blank_pdf(pages):
    pdf = pikepdf.new()
    for _ in range(pages):
        pdf.add_blank_page(page_size=(100, 100))
    return pdf


def rendered(document):
    with pdfium.PdfDocument(document.data) as pdf:
        return pdf[0].render(grayscale=True).to_numpy().copy()


def noise(seed):
    return random.Random(seed).randbytes(200 * 200)


def noisy_tiff():
    return tiff([Image.frombytes("L", (200, 200), noise(seed)) for seed in range(6)])


def noisy_pdf():
    """Its pages share one list of all the images."""
    pdf = blank_pdf(6)
    shape = {"Width": 200, "Height": 200, "BitsPerComponent": 8}
    shape |= {"Subtype": pikepdf.Name.Image, "ColorSpace": pikepdf.Name.DeviceGray}
    images = {f"/I{n}": pdf.make_stream(noise(n), **shape) for n in range(6)}
    resources = pdf.make_indirect(pikepdf.Dictionary(XObject=images))
    for page, name in zip(pdf.pages, images, strict=True):
        page.Resources, page.Contents = resources, pdf.make_stream(f"{name} Do".encode())
    return saved(pdf)


def test_a_hidden_layer_stays_hidden_and_a_shown_one_stays_shown():
    pdf = blank_pdf(2)
    on, off = (pdf.make_indirect(pikepdf.Dictionary(Type=pikepdf.Name.OCG, Name=n)) for n in "ab")
    pdf.Root.OCProperties = {"/OCGs": [on, off], "/D": {"/OFF": [off]}}
    pdf.pages[1].Resources = {"/Properties": {"/On": on, "/Off": off}}
    pdf.pages[1].Contents = pdf.make_stream(
        b"/OC /On BDC 0 0 50 100 re f EMC /OC /Off BDC 50 0 50 100 re f EMC"
    )
    pixels = rendered(excerpt(saved(pdf), [2], ROOMY))
    assert (pixels[50, 25], pixels[50, 75]) == (0, 255)


def test_a_fields_value_is_drawn_though_it_had_no_appearance():
    pdf, name = blank_pdf(2), pikepdf.Name
    field = pikepdf.Dictionary(Subtype=name.Widget, FT=name.Tx, T="a", V="Filled", F=4)
    field.Type = name.Annot
    field.Rect, field.DA = [5, 5, 95, 35], "/Helv 20 Tf 0 g"
    pdf.pages[1].Annots = [field := pdf.make_indirect(field)]
    pdf.Root.AcroForm = {"/Fields": [field], "/NeedAppearances": True}
    font = pikepdf.Dictionary(Type=name.Font, Subtype=name.Type1, BaseFont=name.Helvetica)
    pdf.Root.AcroForm.DR = {"/Font": {"/Helv": pdf.make_indirect(font)}}
    part = excerpt(saved(pdf), [2], ROOMY)
    with pikepdf.open(io.BytesIO(part.data)) as sent:
        assert b"Filled" in sent.pages[0].Annots[0].AP.N.read_bytes()
    assert part == excerpt(saved(pdf), [2], ROOMY)


FRAMES = {
    "fax": (PRINT.convert("1", dither=0), {"compression": "group4", "dpi": (204, 98)}),
    "halftone": (Image.linear_gradient("L").resize((900, 900)).convert("1"), {}),
    "grey": (PRINT, {}),
    "grey in two levels": (PRINT.point(lambda level: 255 * (level > 127)), {}),
    "colour": (PRINT.convert("RGB"), {"compression": "tiff_lzw"}),
    "palette": (PRINT.convert("RGB").quantize(8), {}),
    "coarse JPEG": (PRINT, {"compression": "jpeg", "quality": 20}),
}


@pytest.mark.parametrize(("frame", "options"), FRAMES.values(), ids=list(FRAMES))
def test_a_tiff_keeps_its_pixels_and_about_its_size(frame, options):
    document = tiff([frame] * 2, **{"compression": "tiff_adobe_deflate"} | options)
    part = excerpt(document, [1, 2], ROOMY)
    assert len(part.data) < 1.3 * len(document.data) + 3000
    with pdfium.PdfDocument(part.data) as pdf:
        (width, height), [picture] = pdf[1].get_size(), pdf[1].get_objects()
        pixels = np.asarray(picture.get_bitmap().to_pil().convert("L"), float)
    with Image.open(io.BytesIO(document.data)) as stored:
        error = np.abs(pixels - np.asarray(stored.convert("L"))).mean()
    assert error <= (5 if "quality" in options else 0)
    across, down = options.get("dpi", (1, 1))
    assert height / width == pytest.approx(frame.height / frame.width * across / down, rel=0.02)


@pytest.mark.parametrize("build", [noisy_tiff, noisy_pdf])
def test_only_the_pages_that_fit_are_taken_and_always_as_the_same_bytes(build):
    document, numbers = build(), range(1, 7)
    part = excerpt(document, numbers, 150_000)
    assert (part.page_count, len(part.data) <= 150_000) == (3, True)
    assert part == excerpt(document, numbers[:3], ROOMY)
    with pytest.raises(Problem, match="Page 1 alone") as raised:
        excerpt(document, numbers, 30_000)
    assert raised.value.code is Code.DOCUMENT_TOO_LARGE
