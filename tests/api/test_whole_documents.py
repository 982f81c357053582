"""Joined Markdown and chunks, through the routes."""

import re

import pytest

from pagemeter.api.reading.rendering import WHOLE_PAGES_MAX
from pagemeter.storage.pages import GROUP_PAGES_MAX
from tests.fixtures import long_documents
from tests.fixtures.long_documents import Element, Report
from tests.fixtures.pdf import build_pdf
from tests.support.scripted import scripted
from tests.support.servers import problem

MARKDOWN = {"Accept": "text/markdown"}


def test_a_table_of_two_pages_is_one_in_markdown_and_in_chunks(real_server):
    rows = [[f"Berth {n}", f"{n}.10", f"{n}.20"] for n in range(1, 61)]
    elements = [Element("heading", ["Dues"]), Element("table", rows, ["Item", "Debit", "Credit"])]
    pdf = long_documents.reportlab(Report(elements, 1, 10, 72, *[False] * 3, True, False, "grid"))
    client, header = real_server.account(), "| Item | Debit | Credit |\n"
    result = client.ocr(pdf).json()
    first, second = (next(b for b in p["blocks"] if "cells" in b) for p in result["pages"])
    assert ("continues" in first, second["continues"]) == (False, first["id"])
    assert all(header in page["markdown"] for page in result["pages"])

    markdown = client.get(f"/charges/{result['id']}/result", headers=MARKDOWN).text
    assert (markdown.count(header), markdown.count("Harbour Authority")) == (1, 1)
    assert "\n".join(f"| {' | '.join(row)} |" for row in rows) in markdown

    chunks = client.get(f"/charges/{result['id']}/chunks", params={"max_tokens": 200}).json()[
        "chunks"
    ]
    assert all(header in c["text"] and c["tokens"] <= 200 for c in chunks)
    assert {tuple(chunk["headings"]) for chunk in chunks} == {("Dues",)}
    assert [c["block_ids"] for c in chunks if c["pages"] == [1, 2]] == [[first["id"], second["id"]]]
    assert client.balance() == "987"


@pytest.mark.parametrize("count", [WHOLE_PAGES_MAX, 2 * GROUP_PAGES_MAX + 3])
def test_a_long_result_is_streamed_with_every_page_once(client, count):
    read = client.post(
        "/ocr?page_markers=true",
        content=scripted(build_pdf(count), blank=[count]),
        headers=MARKDOWN,
    )
    pages = [f"<!-- page {n} -->\n\npage {n}\n\n" for n in range(1, count)]
    assert read.text == "".join(pages) + f"<!-- page {count} -->\n"
    path = f"/charges/{read.headers['Pagemeter-Charge-Id']}"
    assert client.get(f"{path}/result?page_markers=true", headers=MARKDOWN).text == read.text

    answer = client.get(f"{path}/chunks?max_tokens=30")
    assert ("content-length" in answer.headers) == (count == WHOLE_PAGES_MAX)
    chunks = answer.json()["chunks"]
    assert [number for chunk in chunks for number in chunk["pages"]] == list(range(1, count))
    assert all(re.findall(r"\d+", c["text"]) == list(map(str, c["pages"])) for c in chunks)


def test_page_markers_make_no_other_purchase(client):
    key = {"Idempotency-Key": "one"}
    first = client.ocr(build_pdf(1), key)
    again = client.ocr(build_pdf(1), key | MARKDOWN, page_markers=True)
    assert again.headers["Pagemeter-Charge-Id"] == first.json()["id"]


def test_chunks_are_refused_as_a_result_is(server, client):
    path = f"/charges/{client.ocr(scripted(build_pdf(1), blank=[1])).json()['id']}"
    assert client.get(f"{path}/chunks").json() == {"chunks": []}
    for query in ("max_tokens=15", "max_tokens=100001", "max_tokens=many", "size=5"):
        assert problem(client.get(f"{path}/chunks?{query}")) == (400, "invalid_request")
    assert problem(server.account().get(f"{path}/chunks")) == (404, "not_found")
    client.delete(f"{path}/result")
    assert problem(client.get(f"{path}/chunks")) == (410, "result_gone")
