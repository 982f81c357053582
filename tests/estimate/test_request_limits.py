import base64
import io
import json

import pikepdf
import pytest
from PIL import Image

from pagemeter.errors import Problem
from tests.fixtures.pdf import build_pdf


def image(width, format="PNG"):
    Image.new("L", (width, 30)).save(file := io.BytesIO(), format)
    return file.getvalue()


def request(*files):
    sources = [{"type": "base64", "data": base64.b64encode(file).decode()} for file in files]
    content = [{"type": "image", "source": source} for source in sources]
    return json.dumps({"messages": [{"role": "user", "content": content}]}).encode()


def padded_pdf(size_bytes):
    with pikepdf.open(io.BytesIO(build_pdf(1))) as pdf:
        pdf.Root.Padding = pdf.make_stream(bytes(size_bytes))
        pdf.save(file := io.BytesIO(), compress_streams=False)
    return file.getvalue()


LIMITS = {
    "8,000 pixels": lambda over: image(8000 + over),
    "2,000 pixels": lambda over: request(*[image(30)] * 20, image(2000 + over)),
    "more than 20 images": lambda over: request(*[image(2001)] * (20 + over)),
    "TIFF": lambda over: image(30, "TIFF" if over else "PNG"),
    "AVIF": lambda over: image(30, "AVIF" if over else "GIF"),
    "32 MB": lambda over: padded_pdf(23_990_000 + 20_000 * over),
    "32 MB, with": lambda over: request(*[padded_pdf(11_990_000 + 20_000 * over)] * 2),
}


@pytest.mark.parametrize(("words", "build"), LIMITS.items(), ids=list(LIMITS))
def test_each_limit_on_both_sides(run_estimate, words, build):
    within, over = run_estimate(build(0)), run_estimate(build(1))
    assert (within.as_pdf.fits, over.as_pdf.fits) == (True, False)
    assert words in over.notes["as_pdf"]


def test_a_file_that_is_rejected_still_fits_as_text(run_estimate):
    for data in (image(30, "TIFF"), padded_pdf(25_000_000)):
        assert run_estimate(data).as_text.fits


@pytest.mark.parametrize(
    ("given", "priced_as", "image_tokens"),
    [
        ("openrouter/anthropic/claude-sonnet-4.5", "anthropic/claude-sonnet-4.5", 1560),
        ("openrouter/anthropic/claude-opus-4.7", "anthropic/claude-opus-4.7", 2691),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "regional.anthropic.claude-sonnet", 1560),
        ("bedrock/global.anthropic.claude-opus-4-7", "global.anthropic.claude-opus-4-7", 2691),
        ("vertex_ai/claude-sonnet-4-5@20250929", "claude-sonnet-4-5", 1560),
    ],
)
def test_a_resellers_id_gets_its_prices_and_claudes_rules(
    run_estimate, given, priced_as, image_tokens
):
    Image.new("L", (1920, 1080)).save(file := io.BytesIO(), "TIFF")
    result = run_estimate(file.getvalue(), given)
    assert result.model.startswith(priced_as)
    assert (result.image_tokens, result.as_pdf.fits) == (image_tokens, False)


def test_a_resellers_id_is_not_taken_for_a_shorter_one(run_estimate):
    with pytest.raises(Problem, match="is not known"):
        run_estimate(image(30), "us.anthropic.claude-opus-4-77")
