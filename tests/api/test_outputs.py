"""Markdown, words and images by every route, with real OCR and Mistral's own SDK."""

import base64
import io
import re

import pytest
from mistralai.client import Mistral
from PIL import Image

from tests.api.test_azure import analyze
from tests.api.test_mistral import MODEL, inline, ocr
from tests.fixtures.digital import digital_pdf
from tests.fixtures.invoices import invoice_page
from tests.fixtures.report import ROWS, report
from tests.support.postgres import create_database
from tests.support.servers import DETECT_RETRIES, PAGEMETER, Server, pagemeter

ONE, TWO = report(1), report(2)
MARKDOWN = {"Accept": "text/markdown"}
PIPE_ROW = "| Bolt | 120 | 4.50 |"


@pytest.fixture(scope="module")
def reseller(real_server, postgres):
    key = real_server.account(credits="100000").key
    remote = {"provider": "mistral", "provider_url": real_server.url, "provider_key": key}
    database_url = create_database(postgres)
    with Server(PAGEMETER, database_url=database_url, **remote, **DETECT_RETRIES) as started:
        yield started


@pytest.fixture(params=["real_server", "reseller"])
def server(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def sdk(server, client):
    with Mistral(api_key=client.key, server_url=server.url) as mistral:
        yield mistral


def test_an_invoice_is_extracted_from_a_remote_providers_text(reseller):
    client, file = reseller.account(), digital_pdf(invoice_page())
    result = client.ocr(file, extract="invoice").json()
    [entry] = result["extracted"]
    [citation] = entry["citations"]["/total"]
    assert (entry["values"]["total"], citation["box"], result["credits"]) == ("360.00", None, "10")
    [document] = analyze(client, file, "prebuilt-invoice").documents
    assert document.fields["InvoiceTotal"].value_currency.amount == 360


def decode(url):
    head, _, data = url.partition(",")
    assert head == "data:image/jpeg;base64"
    return Image.open(io.BytesIO(base64.b64decode(data)), formats=["JPEG"])


def linked(page):
    return re.findall(r"\]\((.*?)\)", page.markdown)


def figures(page):
    return [block for block in page["blocks"] if block["type"] == "figure"]


def test_a_page_has_markdown_and_blocks_and_no_nulls(client):
    result = client.ocr(ONE).json()
    [page] = result["pages"]
    assert [block["type"] for block in page["blocks"]] == ["paragraph", "table", "figure"]
    assert PIPE_ROW in page["markdown"]
    assert "![" not in page["markdown"]
    assert None not in [value for part in (page, *page["blocks"]) for value in part.values()]
    assert not {"words", "image", "upstream"} & {*page, *figures(page)[0]}
    fetched = client.get(f"/charges/{result['id']}/result", headers=MARKDOWN)
    assert fetched.text == page["markdown"] + "\n"


def test_a_figure_comes_as_a_jpeg_of_its_box_in_a_job_and_in_markdown(client):
    job = client.ended(client.submit(ONE, include="images"))
    [figure] = figures(job["result"]["pages"][0])
    left, top, right, bottom = figure["box"]
    assert decode(figure["image"]).size == (right - left, bottom - top)
    assert figure["box"] == pytest.approx([67, 450, 467, 750], abs=12)
    markdown = client.get(f"/charges/{job['id']}/result", headers=MARKDOWN).text
    assert markdown.endswith(f"![]({figure['image']})\n")


def test_words_are_those_of_the_text_at_no_extra_price(real_server):
    result = real_server.account().ocr(ONE, include="words,images").json()
    [page] = result["pages"]
    assert [word["text"] for word in page["words"]] == page["text"].split()
    assert ("image" in figures(page)[0], result["credits"]) == (True, "6.5")


@pytest.mark.parametrize("source", ["base64", "signed URL", "file id"])
def test_the_options_of_mistrals_pdf_examples(sdk, source):
    document = inline(TWO)
    if source != "base64":
        file_id = sdk.files.upload(file={"file_name": "a.pdf", "content": TWO}, purpose="ocr").id
        url = sdk.files.get_signed_url(file_id=file_id).url
        document = {"file_id": file_id} if source == "file id" else {"document_url": url}
    read = sdk.ocr.process(
        model=MODEL, document=document, table_format="html", include_image_base64=True
    )
    for number, page in enumerate(read.pages):
        [table], [image] = page.tables, page.images
        assert linked(page) == [table.id, image.id] == [f"tbl-{number}.html", f"img-{number}.jpeg"]
        assert "<tr><td>R&amp;D kit</td><td>35</td><td>9.75</td></tr>" in table.content
        assert decode(image.image_base64).width == image.bottom_right_x - image.top_left_x
        assert [block.type for block in page.blocks] == ["text", "table", "image"]
        assert (page.blocks[1].table_id, page.blocks[2].image_id) == (table.id, image.id)
    assert (len(read.pages), read.pages[0].dimensions.dpi) == (2, 200)


@pytest.mark.parametrize(
    ("options", "counts"),
    [({}, [1, 1]), ({"image_limit": 1}, [1, 0]), ({"image_min_size": 350}, [0, 0])],
)
def test_markdown_links_to_exactly_the_images_that_are_listed(sdk, options, counts):
    pages = sdk.ocr.process(model=MODEL, document=inline(TWO), **options).pages
    assert [len(page.images) for page in pages] == counts
    for page in pages:
        assert linked(page) == [image.id for image in page.images]
        assert not any(image.image_base64 for image in page.images)
        assert PIPE_ROW in page.markdown


@pytest.mark.parametrize("table_format", [None, "markdown"])
def test_each_scanned_word_has_a_score_at_its_index(real_server, table_format):
    body = {"table_format": table_format, "confidence_scores_granularity": "word"}
    client = real_server.account()
    answer = client.post("/v1/ocr?mode=ocr", json={"document": inline(ONE), **body})
    [page] = answer.json()["pages"]
    scored = [(page["markdown"], page["confidence_scores"]["word_confidence_scores"])]
    scored += [(table["content"], table["word_confidence_scores"]) for table in page["tables"]]
    words = [word for _, scores in scored for word in scores]
    assert all(t.startswith(w["text"], w["start_index"]) for t, scores in scored for w in scores)
    assert [word["text"] for word in words[8:18]] == " ".join(map(" ".join, ROWS)).split()
    [stored] = client.get(f"/charges/{answer.json()['charge_id']}/result").json()["pages"]
    assert stored["source"] == "ocr"
    assert [w["confidence"] for w in words] == [w["confidence"] for w in stored["words"]]


def test_the_sdk_reads_word_and_block_scores(sdk):
    def page(granularity):
        options = {"confidence_scores_granularity": granularity}
        return sdk.ocr.process(model=MODEL, document=inline(ONE), **options).pages[0]

    assert page("word").confidence_scores.word_confidence_scores[0].text == "Sales"
    scores = [block.confidence_scores for block in page("block").blocks]
    assert [each.minimum_content_confidence_score for each in scores] == [1, 1, None]


def test_a_call_that_adds_images_is_no_retry_unless_it_has_the_same_key(reseller):
    client, key = reseller.account(), {"Idempotency-Key": "k"}
    first = ocr(client, inline(ONE), key).json()
    keyed = ocr(client, inline(ONE), key, include_image_base64=True).json()
    keyless = ocr(client, inline(ONE), include_image_base64=True).json()
    assert first["charge_id"] == keyed["charge_id"] != keyless["charge_id"]
    assert keyless["pages"][0]["images"][0]["image_base64"]


def test_the_client_writes_markdown_and_pays_once_for_every_format(real_server, tmp_path):
    client = real_server.account()
    (tmp_path / "a.pdf").write_bytes(ONE)
    for output_format, include in (("json", "words,images"), ("markdown", "images,words")):
        options = ["--out=out", f"--format={output_format}", f"--include={include}"]
        done = pagemeter(
            "ocr", "a.pdf", *options, cwd=tmp_path, url=real_server.url, api_key=client.key
        )
        assert done.returncode == 0, done.stderr
    markdown = (tmp_path / "out/a.pdf.md").read_text()
    assert PIPE_ROW in markdown
    assert "![](data:image/jpeg;base64," in markdown
    assert client.balance() == "993.5"
