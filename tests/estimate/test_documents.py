import io
import json
import math
from decimal import Decimal

import pikepdf
import pytest
import tiktoken
from tokenizers import Tokenizer, Truncation, models, pre_tokenizers

from pagemeter.estimate import text
from tests.fixtures.digital import digital_pdf, paragraph, picture
from tests.fixtures.pdf import build_pdf
from tests.fixtures.scans import TERMS, encode, text_image
from tests.support.servers import pagemeter, problem

PROSE = TERMS["1. Payment"]
BODY = paragraph(PROSE)
DIGITAL = digital_pdf(BODY)
NINE_A4 = build_pdf(9, page={"MediaBox": b"[0 0 595.276 841.89]"})


def bounds(span):
    return span.min, span.max


@pytest.fixture
def exact():
    return len(tiktoken.get_encoding("o200k_base").encode("\n".join(PROSE)))


def test_nine_a4_pages(run_estimate):
    result = run_estimate(NINE_A4, "claude-opus-4-7")
    assert (result.page_count, result.image_tokens, result.ocr_credits) == (9, 42_804, 58_500)
    assert bounds(result.text_tokens) == bounds(result.as_text.tokens) == (13_500, 27_000)
    assert result.text_tokens.basis == "the typical band, for 9 of 9 pages"
    assert bounds(result.as_pdf.tokens) == (56_304, 69_804)
    assert run_estimate(NINE_A4, "claude-opus-4-6").image_tokens == 9 * 1551


@pytest.mark.parametrize(
    ("model", "low", "high"),
    [("gpt-5", 1, 1), ("claude-sonnet-4-5", 0.8, 1.2), ("claude-opus-4-7", 1.04, 1.56)],
)
def test_a_true_layer_is_counted_with_the_margin_of_its_vocabulary(
    run_estimate, exact, model, low, high
):
    counted = run_estimate(DIGITAL, model).text_tokens
    assert bounds(counted) == (math.ceil(exact * low), math.ceil(exact * high))
    assert ("stand-in" in counted.basis) == (low != 1)


def test_pages_are_sorted_into_text_and_pictures(run_estimate):
    chart, scan, logo = (
        picture(72, 200, 400, 300),
        picture(0, 0, 612, 792),
        picture(500, 740, 60, 20),
    )
    pages = [BODY, BODY + chart, scan, paragraph(PROSE, font="G"), BODY + logo]
    result = run_estimate(digital_pdf(*pages, image=text_image(*PROSE, *PROSE)))
    assert (result.text_pages, result.picture_pages) == ([1, 5], [2, 3, 4])
    assert result.text_tokens.basis.endswith("the typical band, for 2 of 5 pages")
    assert result.as_mix.tokens.max == result.as_text.tokens.max + 3 * 1530
    assert result.as_text.usd.max < result.as_mix.usd.max < result.as_pdf.usd.max


def test_an_image_is_counted_from_its_pixels_and_sent_once(run_estimate):
    result = run_estimate(encode(text_image("x", size=(1920, 1080)), "JPEG"), "claude-opus-4-7")
    assert (result.image_tokens, *bounds(result.as_pdf.tokens)) == (2691, 2691, 2691)
    assert bounds(result.as_text.tokens) == (1500, 3000)


def test_what_is_not_known_is_null_and_says_why(run_estimate):
    result = run_estimate(DIGITAL, "gpt-4.5-preview")
    assert (result.image_tokens, result.as_pdf, result.context_window, result.as_text.fits) == (
        None,
    ) * 4
    assert result.notes.keys() == {"image_tokens", "as_pdf", "context_window"}
    assert result.as_text.usd.min > 0


def test_each_limit_of_a_request_decides_the_fit(run_estimate):
    def fits(data, model, **options):
        return run_estimate(data, model, **options).as_pdf.fits

    tiny = {"MediaBox": b"[0 0 2 200]"}
    assert fits(build_pdf(44), "claude-sonnet-4-5", output_tokens=680)  # 44 x 4,530 is 199,320.
    assert not fits(build_pdf(44), "claude-sonnet-4-5", output_tokens=681)
    assert "at most 100" in run_estimate(build_pdf(101, page=tiny)).notes["as_pdf"]
    assert fits(build_pdf(101, page=tiny), "claude-sonnet-4-5[1m]")
    assert (
        "at most 600" in run_estimate(build_pdf(601, page=tiny), "claude-opus-4-7").notes["as_pdf"]
    )
    with pikepdf.open(io.BytesIO(DIGITAL)) as pdf:
        pdf.save(locked := io.BytesIO(), encryption=pikepdf.Encryption(owner="secret"))
    result = run_estimate(locked.getvalue())
    assert (result.as_pdf.fits, result.as_text.fits) == (False, True)


def test_a_budget_on_both_sides_of_the_threshold(run_estimate):
    options = {"output_tokens": 5000, "cached_tokens": 50_000, "times": 10}
    scenario = run_estimate(build_pdf(100), "claude-sonnet-4-5[1m]", **options).as_text
    assert bounds(scenario.tokens) == (150_000, 300_000)
    assert bounds(scenario.usd) == (Decimal("3.9"), Decimal("16.425"))


def test_deepseek_counts_with_its_own_tokenizer_if_given(run_estimate, tmp_path):
    own = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    own.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    own.truncation = Truncation(max_length=3)
    own.save(path := str(tmp_path / "tokenizer.json"))
    result = run_estimate(DIGITAL, "deepseek-v4-pro", path)
    assert set(bounds(result.text_tokens)) == {len(" ".join(PROSE).split())}
    assert result.as_text.usd.min < result.as_text.usd.max  # Off-peak and peak.
    assert "stand-in" not in result.text_tokens.basis
    assert "stand-in" in run_estimate(DIGITAL, "deepseek-v4-pro").text_tokens.basis


def test_without_the_vocabulary_the_band_is_used(run_estimate, monkeypatch):
    def offline(name):
        raise ConnectionError

    monkeypatch.setattr(tiktoken, "get_encoding", offline)
    monkeypatch.setattr(text, "_load_vocabulary", text._load_vocabulary.__wrapped__)
    counted = run_estimate(DIGITAL).text_tokens
    assert (*bounds(counted), "cannot be loaded" in counted.basis) == (1500, 3000, True)


@pytest.mark.slow
def test_the_route_is_free_and_agrees_with_the_command(server, tmp_path):
    client = server.account(credits="0")
    (tmp_path / "a.pdf").write_bytes(DIGITAL)
    done = pagemeter(
        "estimate", "a.pdf", "--model=claude-opus-4-7", "--times=3", "--json", cwd=tmp_path
    )
    result = client.post("/estimate?model=claude-opus-4-7&times=3", files={"file": DIGITAL})
    assert json.loads(done.stdout) == {"path": "a.pdf"} | result.json()
    lying = client.post("/estimate?model=gpt-5", content=build_pdf(3, count=2))
    assert problem(lying) == (422, "page_count_mismatch")
    assert problem(client.post("/estimate?model=gpt", content=DIGITAL)) == (400, "invalid_request")
    assert client.movements() == []


def test_the_command_totals_a_folder_and_goes_past_a_bad_file(tmp_path):
    for name, data in {"a.pdf": NINE_A4, "b.pdf": NINE_A4, "c.pdf": NINE_A4[:99]}.items():
        (tmp_path / name).write_bytes(data)
    done = pagemeter("estimate", ".", "--model", "claude-opus-4-7", cwd=tmp_path)
    assert (done.returncode, done.stderr.startswith("c.pdf: refused")) == (1, True)
    assert "Total 18 as it is 112,608 - 139,608 0.5630 - 0.6980 yes" in " ".join(
        done.stdout.split()
    )
