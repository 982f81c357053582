"""Azure's official SDK against real servers."""

import base64
import io
from tempfile import SpooledTemporaryFile

import pypdfium2 as pdfium
import pytest
from azure.ai.documentintelligence import DocumentIntelligenceClient
from azure.ai.documentintelligence.models import AnalyzeDocumentRequest
from azure.core.credentials import AzureKeyCredential
from azure.core.exceptions import (
    ClientAuthenticationError,
    HttpResponseError,
    ResourceNotFoundError,
)

from tests.fixtures.digital import digital_pdf, text
from tests.fixtures.pdf import build_pdf
from tests.fixtures.report import ROWS, SENTENCE, report
from tests.fixtures.scans import encode, scanned_pdf, text_image
from tests.support.postgres import create_database
from tests.support.scripted import scripted
from tests.support.servers import DETECT_RETRIES, Server
from tests.support.wire import CuttingProxy

READ, LAYOUT = "prebuilt-read", "prebuilt-layout"
ANALYZE = f"/documentintelligence/documentModels/{READ}:analyze"
TIMED_OUT = b"HTTP/1.1 504 Gateway Timeout\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
LINES = ["Invoice 4711", "Total due 250.00"]
TWO_PAGES = build_pdf(2)
OUTER_CODES = {
    "InvalidParameter": "InvalidArgument",
    "InvalidContent": "InvalidRequest",
    "NotFound": "NotFound",
    "PriceAboveCap": "PaymentRequired",
}


def sdk(client, url=None, **options):
    endpoint, key = url or str(client.base_url), AzureKeyCredential(client.key)
    return DocumentIntelligenceClient(endpoint, key, use_env_settings=False, **options)


def analyze(client, document, model=READ, **options):
    with sdk(client) as azure:
        return azure.begin_analyze_document(model, document, **options).result()


def spanned(result, *spans):
    return "".join(result.content[span.offset : span.offset + span.length] for span in spans)


@pytest.fixture
def real(real_server):
    return real_server.account()


@pytest.mark.parametrize("wrap", [encode, lambda image: scanned_pdf([image])], ids=["png", "pdf"])
def test_paperless_gets_its_text_and_its_archive(real, wrap):
    with sdk(real) as azure:
        poller = azure.begin_analyze_document(
            model_id=READ,
            body=AnalyzeDocumentRequest(bytes_source=wrap(text_image(*LINES))),
            output_content_format="text",
            output=["pdf"],
            content_type="application/json",
        )
        poller.wait()
        result_id = poller.details["operation_id"]
        assert poller.result().content == "\n".join(LINES)
        archive = b"".join(azure.get_analyze_result_pdf(model_id=READ, result_id=result_id))
        with pdfium.PdfDocument(archive) as pdf:
            assert pdf[0].get_textpage().get_text_range().split() == " ".join(LINES).split()
        assert real.get(f"/charges/{result_id}").json()["state"] == "settled"

        azure.delete_analyze_result(READ, result_id)
        with pytest.raises(ResourceNotFoundError):
            azure.get_analyze_result_pdf(READ, result_id)
    assert real.movements() == [("charge", "-6.5", None)]


def test_an_image_is_measured_in_pixels(real):
    image = text_image(*LINES)
    result = analyze(real, io.BytesIO(encode(image)), locale="en-US")
    [page] = result.pages
    assert (page.unit, page.width, page.height) == ("pixel", *image.size)
    assert [spanned(result, *line.spans) for line in page.lines] == LINES
    assert [spanned(result, word.span) for word in page.words] == " ".join(LINES).split()


@pytest.mark.parametrize(("width", "height"), [(8.5, 11), (40, 60)])
def test_a_pdf_is_measured_in_inches_at_any_density(real, width, height):
    box = [0, 0, 72 * width, 72 * height]
    words = text(144, 72 * (height - 3), "Drawing number seven", size=24)
    [page] = analyze(real, digital_pdf(words, MediaBox=box)).pages
    assert page.unit == "inch"
    assert (page.width, page.height) == pytest.approx((width, height), abs=0.01)
    assert page.words[0].polygon[6:] == pytest.approx([2, 3], abs=0.1)


@pytest.mark.parametrize("content_format", ["text", "markdown"])
def test_layout_gives_the_tables_and_paragraphs_of_the_chosen_pages(real, content_format):
    result = analyze(real, report(3), LAYOUT, pages="1,3", output_content_format=content_format)
    assert (result.model_id, result.content_format) == (LAYOUT, content_format)
    assert [page.page_number for page in result.pages] == [1, 3]
    assert result.content.count("<!-- PageBreak -->") == (content_format == "markdown")
    assert result.paragraphs[0].content == SENTENCE
    table, cells = result.tables[1], [cell for row in ROWS for cell in row]
    assert (table.row_count, table.column_count, table.bounding_regions[0].page_number) == (3, 3, 3)
    assert [cell.content for cell in table.cells] == cells
    assert [line.content for line in result.pages[1].lines] == [SENTENCE, *cells]
    for cell in table.cells:
        assert spanned(result, *cell.spans).replace("&amp;", "&") == cell.content
        assert result.paragraphs[int(cell.elements[0].split("/")[2])].spans == cell.spans
    start = "<table>\n<tr><th>Part" if content_format == "markdown" else "Part\tUnits"
    assert spanned(result, *table.spans).startswith(start)
    assert real.balance() == "987"


@pytest.mark.parametrize(
    ("index_type", "length"), [(None, 3), ("unicodeCodePoint", 4), ("utf16CodeUnit", 5)]
)
def test_spans_count_in_the_unit_that_was_asked_for(client, index_type, length):
    document = scripted(build_pdf(2), text="e\u0301\U00020bb7x")
    result = analyze(client, document, string_index_type=index_type)
    assert result.string_index_type == (index_type or "textElements")
    assert result.pages[1].lines[0].spans == [{"offset": length + 1, "length": length}]


def test_a_long_result_is_whole(client):
    line = "word " * 999 + "end"
    result = analyze(client, scripted(build_pdf(40), text=line))
    assert [spanned(result, *page.lines[0].spans) for page in result.pages] == [line] * 40


def test_a_stream_that_the_sdk_calls_json_is_read(client):
    with sdk(client) as azure, SpooledTemporaryFile() as stream:
        stream.write(build_pdf(1))
        stream.seek(0)
        assert azure.begin_analyze_document(READ, stream).result().content == "page 1"


def test_a_short_job_does_not_wait_for_the_polling_interval(client):
    with sdk(client, polling_interval=600) as azure:
        poller = azure.begin_analyze_document(READ, scripted(build_pdf(1), seconds=0.3))
        poller.wait(60)
        assert poller.status() == "succeeded"


@pytest.fixture(scope="module")
def strict_server(postgres):
    """It detects retries, and takes no document that is larger than `TWO_PAGES`."""
    settings = {"max_document_bytes": len(TWO_PAGES), **DETECT_RETRIES}
    with Server(database_url=create_database(postgres), **settings) as started:
        yield started


def test_the_sdks_retry_after_a_gateways_timeout_pays_once(strict_server):
    client = strict_server.account()
    with CuttingProxy(client, TIMED_OUT) as proxy, sdk(client, proxy.url) as azure:
        result = azure.begin_analyze_document(READ, io.BytesIO(TWO_PAGES)).result()
    assert proxy.has_cut
    assert result.content == "page 1\npage 2"
    assert client.movements() == [("charge", "-13", None)]


@pytest.mark.parametrize(
    ("options", "inner_code", "words"),
    [
        ({"body": {"urlSource": "https://example.invalid/a.pdf"}}, "InvalidParameter", "no URL"),
        ({"body": {"base64Source": "*"}}, "InvalidParameter", "damaged"),
        ({"body": {}}, "InvalidParameter", "empty"),
        ({"body": b"plain words"}, "InvalidContent", "not a PDF"),
        ({"features": ["barcodes"]}, "InvalidParameter", "features"),
        ({"query_fields": ["Total"]}, "InvalidParameter", "queryFields"),
        ({"output": ["pdf", "figures"]}, "InvalidParameter", "output"),
        ({"pages": "2-5"}, "InvalidParameter", "from 1 to 1"),
        ({"pages": "0-5"}, "InvalidParameter", "from 1 to 1"),
        ({"pages": "1,7-5"}, "InvalidParameter", "backwards"),
        ({"pages": "1,7-"}, "InvalidParameter", "such as"),
        ({"locale": "?"}, "InvalidParameter", "locale"),
        ({"model_id": "prebuilt-contract"}, "NotFound", LAYOUT),
        ({"headers": {"Max-Credits": "1"}}, "PriceAboveCap", "Max-Credits"),
    ],
)
def test_what_we_cannot_do_is_refused_for_free(client, options, inner_code, words):
    with sdk(client) as azure, pytest.raises(HttpResponseError, match=words) as refused:
        azure.begin_analyze_document(**{"model_id": READ, "body": build_pdf(1)} | options)
    error = refused.value.error
    assert (error.code, error.innererror["code"]) == (OUTER_CODES[inner_code], inner_code)
    assert client.movements() == []


@pytest.mark.parametrize(
    ("pages", "numbers"),
    [("1-5", [1, 2]), ("2-2000", [2]), ("1,7", [1]), ("5-9, 2 - 3", [2]), ("1-999999999", [1, 2])],
)
def test_pages_past_the_end_are_left_out_and_not_charged(client, pages, numbers):
    assert [page.page_number for page in analyze(client, TWO_PAGES, pages=pages).pages] == numbers
    assert float(client.balance()) == 1000 - 6.5 * len(numbers)


def test_the_size_limit_is_the_documents_in_either_encoding(strict_server):
    client = strict_server.account()
    for data, status in [(TWO_PAGES, 202), (TWO_PAGES + b"\n", 400)]:
        encoded = {"base64Source": base64.b64encode(data).decode()}
        assert client.post(ANALYZE, json=encoded).status_code == status
        assert client.post(ANALYZE, content=data).status_code == status


def test_a_wrong_key_is_told_of_azures_header(server):
    with pytest.raises(ClientAuthenticationError, match="Ocp-Apim-Subscription-Key"):
        analyze(server.client("wrong"), build_pdf(1))


def test_a_failed_analysis_raises_and_is_refunded(client):
    with pytest.raises(HttpResponseError) as failed:
        analyze(client, scripted(build_pdf(1), fail="unreadable_document"))
    error = failed.value.error
    assert (error.code, error.innererror["code"]) == ("InvalidRequest", "InvalidContent")
    assert (error.innererror["refunded"], client.balance()) == (True, "1000")


def test_an_unread_page_says_so(client):
    result = analyze(client, scripted(build_pdf(3), unread=[2]))
    assert [page["charged"] for page in result.pages] == [True, False, True]
    assert spanned(result, *result.pages[1].spans) == "[illegible]"


def test_deleting_a_running_analysis_refunds_it(client, gate):
    url = client.post(ANALYZE, content=scripted(build_pdf(1), gate=gate)).headers[
        "Operation-Location"
    ]
    assert client.delete(url).status_code == 204
    assert (client.get(url).json()["status"], client.balance()) == ("canceled", "1000")


def test_a_result_is_its_owners_until_it_is_deleted(server, client):
    started = client.post(ANALYZE, content=build_pdf(1), params={"outputContentFormat": "markdown"})
    url, stranger = started.headers["Operation-Location"], server.account()
    client.ended(started.headers["Pagemeter-Charge-Id"])
    assert [stranger.get(url).status_code, stranger.delete(url).status_code] == [404, 404]
    assert client.get(url).json()["analyzeResult"]["content"] == "page 1"
    assert client.get(url.replace("?", "/pdf?")).json()["error"]["code"] == "NotFound"
    assert client.delete(url).status_code == 204
    gone = client.get(url)
    assert (gone.status_code, gone.json()["error"]["message"]) == (404, "The result was deleted.")
    assert client.balance() == "993.5"
