import base64
import io
import json
import math

import pikepdf
import pytest
from PIL import Image

from pagemeter.datamodel.document import Document, Format
from pagemeter.errors import Problem
from pagemeter.providers import OcrRequest
from pagemeter.providers.mistral import MistralProvider
from pagemeter.settings import Settings
from tests.api.test_mistral import inline, ocr
from tests.fixtures.locked import header, lock
from tests.fixtures.pdf import build_pdf
from tests.fixtures.scans import scanned_pdf, text_image
from tests.support.postgres import create_database, sql
from tests.support.scripted import scripted
from tests.support.servers import PAGEMETER, Server, eventually, problem
from tests.support.upstream import DROP, HANG, Upstream, pages

THREE = build_pdf(pages=3)
KEY = "the-providers-key"
LEAK = b'{"message": "their own words about the-providers-key"}'


@pytest.fixture(scope="module")
def upstream():
    with Upstream() as started:
        yield started


@pytest.fixture(scope="module")
def server(postgres, upstream):
    remote = {"provider": "mistral", "provider_url": f"{upstream.url}/v1/", "provider_key": KEY}
    database_url = create_database(postgres)
    with Server(PAGEMETER, database_url=database_url, provider_seconds=4, **remote) as started:
        yield started


def test_the_document_goes_under_its_sniffed_type(client, upstream):
    photo = io.BytesIO()
    Image.new("RGB", (20, 20)).save(photo, "jpeg")
    upstream.will(pages(0))
    result = client.ocr(photo.getvalue(), {"Content-Type": "application/pdf"}).json()
    assert upstream.document() == ("image/jpeg", photo.getvalue())
    [call] = upstream.calls
    assert (call["path"], call["headers"]["Authorization"]) == ("/v1/ocr", f"Bearer {KEY}")
    assert client.get(f"/charges/{result['id']}").json()["provider"] == "mistral"


def test_chosen_pages_go_as_a_file_of_their_own(client, upstream):
    source, saved = pikepdf.new(), io.BytesIO()
    for width in (101, 102, 103, 104):
        source.add_blank_page(page_size=(width, 100))
    source.save(saved)
    upstream.will(pages(1, 0))
    result = client.ocr(saved.getvalue(), pages="2,4").json()
    assert [(p["number"], p["text"]) for p in result["pages"]] == [(2, "text 0"), (4, "text 1")]
    with pikepdf.open(io.BytesIO(upstream.document()[1])) as sent:
        assert [page.mediabox[2] for page in sent.pages] == [102, 104]
    assert "pages" not in upstream.calls[0]["body"]


@pytest.mark.parametrize("has_form", [False, True])
def test_a_locked_pdf_goes_decrypted_and_without_its_password(client, upstream, has_form):
    with pikepdf.open(io.BytesIO(THREE)) as pdf:
        if has_form:
            pdf.Root.AcroForm = pikepdf.Dictionary(Fields=[])
        pdf.save(plain := io.BytesIO())
    upstream.will(pages(0, 1, 2))
    assert client.ocr(lock(plain.getvalue()), header()).json()["page_count"] == 3
    with pikepdf.open(io.BytesIO(upstream.document()[1])) as sent:
        assert (sent.is_encrypted, len(sent.pages)) == (False, 3)
    assert "Pagemeter-Password" not in upstream.calls[0]["headers"]


@pytest.mark.anyio
async def test_its_workers_keep_to_the_memory_limit(upstream):
    upstream.will(pages(0))
    provider = MistralProvider(Settings(provider_url=upstream.url, max_worker_bytes=1))
    with pytest.raises(Problem):
        await provider.read(OcrRequest(Document(THREE, Format.PDF, 3), [1]), lambda _: None)
    await provider.close()
    assert upstream.calls == []


@pytest.mark.parametrize("answer", ["", "[illegible]", "![img-0.jpeg](img-0.jpeg)\n"])
def test_a_page_without_text_is_free_only_if_it_has_print(client, upstream, answer):
    printed = text_image("Payment is due within thirty days")
    photo = Image.radial_gradient("L").resize((640, 480))
    blank = Image.new("L", (640, 200), "white")
    texts = ["Read", "Read", answer, answer, answer]
    body = {"pages": [{"index": n, "markdown": text} for n, text in enumerate(texts)]}
    upstream.will((200, {}, json.dumps(body).encode()))
    document = scanned_pdf([printed, printed, printed.rotate(90, expand=True), photo, blank])
    result = client.ocr(document).json()
    assert [page["charged"] for page in result["pages"]] == [True, True, False, True, True]
    assert (result["pages"][2]["text"], client.balance()) == ("[illegible]", "974")


SCORES = {"average_page_confidence_score": math.nan, "minimum_page_confidence_score": 0}
NOT_A_NUMBER = json.dumps(
    {"pages": [{"index": n, "markdown": "a", "confidence_scores": SCORES} for n in range(3)]}
).encode()
MISMATCH, FAILED = (502, "page_count_mismatch"), (502, "provider_failed")
UNREADABLE, LIMITED = (422, "unreadable_document"), (429, "too_many_requests")
FAULTS = {
    "too few, whatever the usage says": (pages(0, 1, processed=3), MISMATCH, 1),
    "too many": (pages(0, 1, 2, 3), MISMATCH, 1),
    "repeated": (pages(0, 1, 1), MISMATCH, 1),
    "numbered from 1": (pages(1, 2, 3), MISMATCH, 1),
    "numbered from the end": (pages(0, 1, -1), MISMATCH, 1),
    "invalid JSON": ((200, {}, b"<html>" + LEAK), FAILED, 1),
    "other JSON": ((200, {}, LEAK), FAILED, 1),
    "a score that is no number": ((200, {}, NOT_A_NUMBER), FAILED, 1),
    "the same as a string": ((200, {}, NOT_A_NUMBER.replace(b"NaN", b'"NaN"')), FAILED, 1),
    "401": ((401, {}, LEAK), FAILED, 1),
    "a redirect": ((307, {"Location": "/elsewhere"}, b""), FAILED, 1),
    "a bad file": ((400, {}, b'{"type": "document_parser_invalid_file"}'), UNREADABLE, 1),
    "a bad file at 0.1.0": ((422, {}, b'{"code": "unreadable_document"}'), UNREADABLE, 1),
    "a bad model": ((400, {}, b'{"type": "invalid_model", "code": 1500}'), FAILED, 1),
    "a bad parameter": ((422, {}, LEAK), FAILED, 1),
    "too large at any size": ((413, {}, LEAK), (413, "document_too_large"), 2),
    "429 for long": ((429, {"Retry-After": 60}, LEAK), LIMITED, 1),
    "429 until a date": ((429, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b""), LIMITED, 1),
    "500": ((500, {}, LEAK), FAILED, 4),
    "hangs": (HANG, (504, "provider_timeout"), 1),
}


@pytest.mark.parametrize(("answer", "expected", "calls"), FAULTS.values(), ids=list(FAULTS))
def test_a_providers_fault_is_refunded(server, client, upstream, answer, expected, calls):
    upstream.will(answer)
    response = client.ocr(THREE)
    assert (problem(response), len(upstream.calls)) == (expected, calls)
    assert client.movements() == [("charge", "-19.5", None), ("refund", "19.5", expected[1])]
    for secret in (KEY, "their own words"):
        assert secret not in response.text + server.logged


def test_transient_errors_are_retried_and_paid_once(client, upstream):
    cut_off = (200, {"Content-Length": 1000}, b'{"pages": [')
    upstream.will((429, {"Retry-After": 1}, b""), DROP, pages(0, 1, 2, processed=0))
    assert client.ocr(THREE).status_code == 200
    assert upstream.calls[1]["at"] - upstream.calls[0]["at"] >= 1
    upstream.will(cut_off, pages(0, 1, 2))
    assert client.ocr(THREE).status_code == 200
    assert client.movements() == [("charge", "-19.5", None)] * 2


def test_text_that_postgres_would_refuse_still_settles(client, upstream):
    upstream.will(pages(0, text="a\0b\ud800c\U0001f600"))
    result = client.ocr(THREE, pages="1").json()
    assert result["pages"][0]["text"] == "a\0b\ufffdc\U0001f600 0"
    assert client.get(f"/charges/{result['id']}/result").json() == result


def test_a_page_that_another_pagemeter_refunded_is_refunded_here(client, upstream):
    read = {"index": 0, "markdown": "text"}
    unread = {"index": 1, "markdown": "[illegible]", "legible": False, "charged": False}
    upstream.will((200, {}, json.dumps({"pages": [read, unread]}).encode()))
    response = client.ocr(THREE, pages="1,3")
    assert response.headers["Pagemeter-Unread-Pages"] == "3"
    assert client.movements() == [("charge", "-13", None), ("refund", "6.5", "unread_pages")]


def test_the_rest_of_a_call_that_was_refused_as_illegible_is_sent_again(client, upstream):
    upstream.will((400, {}, b'{"illegible_pages": [2, 9]}'), pages(0, 1))
    result = client.ocr(build_pdf(pages=5), pages="3-5").json()
    assert [page["text"] for page in result["pages"]] == ["text 0", "[illegible]", "text 1"]
    assert client.movements() == [("charge", "-19.5", None), ("refund", "6.5", "unread_pages")]


def keys(upstream):
    return [call["headers"]["Idempotency-Key"] for call in upstream.calls]


def test_a_retry_has_the_same_key_and_another_purchase_does_not(client, upstream):
    upstream.will(DROP, pages(0))
    for key in "ab":
        assert client.ocr(THREE, {"Idempotency-Key": key}, pages="2").is_success
    first, retry, other = keys(upstream)
    assert first == retry != other


def test_a_rate_limit_is_passed_on_and_is_not_the_callers_waste(server, client, upstream):
    upstream.will((429, {"Retry-After": 60}, b""))
    response = client.ocr(THREE)
    assert (response.status_code, response.headers["Retry-After"]) == (429, "60")
    wasted = "SELECT wasted_pages FROM charges WHERE id = $1"
    assert sql(server.settings["database_url"], wasted, response.json()["charge_id"])[0][0] == 0


@pytest.mark.slow
def test_a_batch_has_one_retry_budget_and_one_key(client, upstream):
    upstream.will((502, {}, b'{"code": "provider_failed", "refunded": true}'))
    assert client.ended(client.submit(THREE, pages="2"))["reason"] == "provider_failed"
    assert (len(upstream.calls), len(set(keys(upstream)))) == (4, 1)


@pytest.mark.slow
def test_a_job_waits_out_more_failures_than_its_budget(client, upstream):
    upstream.will(DROP, (503, {}, b""), (429, {}, b""), (500, {}, b""), pages(0, 1, 2))
    assert client.ended(client.submit(THREE))["state"] == "settled"
    assert (len(upstream.calls), len(set(keys(upstream)))) == (5, 1)


def test_a_jobs_batches_wait_together_until_its_deadline(server, client, upstream):
    upstream.will((503, {"Retry-After": 3600}, b""))
    job_id, dsn = client.submit(build_pdf(pages=50)), server.settings["database_url"]
    waiting = "SELECT 1 FROM pgqueuer WHERE execute_after > now() + interval '50 minutes'"
    eventually(lambda: len(sql(dsn, waiting)) == 10)
    assert len(upstream.calls) <= 2  # A worker takes two batches at once.
    sql(dsn, "UPDATE charges SET expires_at = now() WHERE id = $1", job_id)
    assert (client.ended(job_id)["reason"], client.balance()) == ("abandoned", "1000")


def test_a_call_that_is_too_large_is_split(client, upstream):
    upstream.will((413, {}, b""), pages(0, 1))
    result = client.ocr(build_pdf(pages=4)).json()
    assert [page["text"] for page in result["pages"]] == ["text 0", "text 1"] * 2


def test_illegible_pages_that_are_not_listed_are_found_by_splitting(client, upstream):
    refusal = (422, {}, b'{"code": "illegible_document"}')
    upstream.will(refusal, pages(0), refusal, pages(0))
    assert [page["charged"] for page in client.ocr(THREE).json()["pages"]] == [True, False, True]


def test_another_pagemeters_own_refusals_are_understood(short_lease_server, client, upstream):
    other = short_lease_server.account()

    def refusal(data):
        url = f"data:application/pdf;base64,{base64.b64encode(data).decode()}"
        answer = other.post("/v1/ocr", json={"document": {"document_url": url}})
        return answer.status_code, {}, answer.content

    upstream.will(refusal(build_pdf(3, count=2)))
    assert problem(client.ocr(THREE)) == UNREADABLE
    # Whichever batch goes first is refused whole, and the other two are legible.
    upstream.will(refusal(scripted(build_pdf(5), illegible=[1, 2, 3, 4, 5])), pages(0, 1, 2, 3, 4))
    job = client.ended(client.submit(build_pdf(15)))
    assert (job["state"], job["credits"], job["refunded_credits"]) == ("settled", "65", "32.5")


CORNERS = {"top_left_x": 1, "top_left_y": 2, "bottom_right_x": 30, "bottom_right_y": 40}
PICTURE = "data:image/jpeg;base64,AAAA"
RICH_PAGE = {
    "index": 0,
    "markdown": "# Title\n\n![img-0.jpeg](img-0.jpeg)\n\n[tbl-0.html](tbl-0.html)",
    "images": [{"id": "img-0.jpeg", "image_base64": PICTURE, **CORNERS}],
    "tables": [{"id": "tbl-0.html", "content": "<table></table>", "format": "html"}],
    "hyperlinks": ["https://x.test"],
    "header": "Top",
    "footer": "End",
    "dimensions": {"dpi": 87, "height": 1018, "width": 719},
    "blocks": [{"type": "title", "content": "# Title", **CORNERS}],
}


def rich_answer(**changes):
    return 200, {}, json.dumps({"model": "theirs", "pages": [RICH_PAGE | changes]}).encode()


def test_mistrals_options_go_up_and_its_whole_page_comes_back(client, upstream):
    upstream.will(rich_answer())
    options = {"table_format": "html", "extract_header": True, "extract_footer": True}
    options |= {"include_image_base64": True, "include_blocks": True, "image_min_size": 5}
    read = ocr(client, inline(THREE), pages=[2], **options).json()
    assert options.items() <= upstream.calls[0]["body"].items()
    assert (RICH_PAGE | {"index": 2}).items() <= read["pages"][0].items()
    assert read["model"] == "theirs"
    markdown = client.get(f"/charges/{read['charge_id']}/result").json()["pages"][0]["markdown"]
    assert markdown == "Top\n\n# Title\n\n<table></table>\n\nEnd"


def test_our_own_route_gets_the_images_as_figures(client, upstream):
    upstream.will(rich_answer(hyperlinks=None))
    [page] = client.ocr(THREE, pages="1", include="images").json()["pages"]
    assert upstream.calls[0]["body"]["include_image_base64"] is True
    blocks = [(block["type"], block.get("image")) for block in page["blocks"]]
    assert blocks == [("heading", None), ("figure", PICTURE)]
    assert (page["dpi"], page["model"], "img-0" in page["markdown"]) == (87, "theirs", False)


def test_ids_stay_unique_across_calls_and_no_link_is_left_broken(client, upstream):
    markdown = "![a](lost.png)![img-0.jpeg](img-0.jpeg) word\n```\n![a](code.png)\n```"
    word = {"text": "word", "confidence": 1, "start_index": markdown.index("word")}
    scores = {"average_page_confidence_score": 1, "minimum_page_confidence_score": 1}
    scores["word_confidence_scores"] = [word]
    upstream.will((413, {}, b""), rich_answer(markdown=markdown, confidence_scores=scores))
    read = ocr(client, inline(THREE), image_limit=2).json()
    links = ["![img-0.jpeg](img-0.jpeg)", "![img-1.jpeg](img-1.jpeg)", ""]
    for page, link in zip(read["pages"], links, strict=True):
        assert page["markdown"] == f"{link} word\n```\n![a](code.png)\n```"
        assert [f"![{i['id']}]({i['id']})" for i in page["images"]] == [link] * bool(link)
        [word] = page["confidence_scores"]["word_confidence_scores"]
        assert word["start_index"] == len(link) + 1
