"""Rare kinds of stored JSON become trees. tests/upgrade has what the releases really store."""

import ast
import json
import tracemalloc
from pathlib import Path

import pytest

from migrations.frozen import json_to_tree
from pagemeter.datamodel.charge_lines import ChargeLine
from pagemeter.datamodel.packing import PackedPage, unpack_document
from pagemeter.export.formats import page_result
from tests.support import schema
from tests.support.postgres import sql

BOX = [0, 0, 9, 9]


def old_page(number, text, is_remote=False, **fields):
    lines = [] if is_remote else [{"text": text, "box": BOX, "confidence": 1}]
    size = {"width": 9, "height": 9, "source": "ocr", "legible": True}
    return {"number": number, "text": text, "lines": lines} | size | fields


def old_result(*pages):
    price = {"format": "pdf", "page_count": len(pages), "credits": "13", "balance": "7.001"}
    return json.dumps(price | {"pages": pages}).encode()


def rendered(bodies):
    return [page_result(PackedPage(*item).unpack()) for item in bodies.items()]


def test_the_conversion_imports_nothing_that_may_change():
    nodes = list(ast.walk(ast.parse(Path(json_to_tree.__file__).read_text())))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert [module for module in modules if module.startswith("pagemeter")] == []


def test_a_result_of_the_first_release_gains_markdown_with_no_broken_link():
    text = "# a: ![a](img-0.jpeg)"
    root, bodies = json_to_tree.convert_result(
        old_result(old_page(1, text, True), old_page(2, text))
    )
    assert json.loads(root)["balance_millicredits"] == 7001
    assert [(page.text, page.markdown) for page in rendered(bodies)] == [
        (text, "# a: "),
        (text, r"\# a: !\[a\](img-0.jpeg)"),
    ]


def test_a_result_gains_the_line_of_its_charge():
    old = json.loads(old_result(*(old_page(n, "a", charged=n != 2) for n in (1, 2, 3))))
    root, _ = json_to_tree.convert_result(json.dumps(old | {"refunded_credits": "6.5"}).encode())
    assert unpack_document(root).lines == [ChargeLine("ocr", None, 2, 6500, 13_000, 1)]


def test_a_remote_score_that_was_no_number_does_not_keep_its_page_from_loading():
    words = [{"text": "a", "confidence": each, "start_index": 0} for each in (None, 1)]
    table = {"id": "t", "content": "a", "format": "html", "word_confidence_scores": words}
    scores = {"average_page_confidence_score": 1, "minimum_page_confidence_score": 1}
    faults = {"average_page_confidence_score": None}, {"word_confidence_scores": words}
    upstream = {"index": 0, "markdown": "a", "tables": [table]}
    pages = [
        old_page(number, "a", True, upstream=upstream | {"confidence_scores": scores | fault})
        for number, fault in enumerate(faults, 1)
    ]
    first, second = (
        p.upstream for p in rendered(json_to_tree.convert_result(old_result(*pages))[1])
    )
    assert (first.markdown, first.confidence_scores) == ("a", None)
    for scored in (first.tables[0], second.confidence_scores):
        assert [word.confidence for word in scored.word_confidence_scores] == [1]


def test_an_open_jobs_unread_pages_lose_their_content():
    pages = [
        old_page(1, "secret", charged=False, links=["https://secret.example"]),
        old_page(2, "[illegible]", legible=False),
        old_page(3, "paid"),
    ]
    bodies, _ = json_to_tree.convert_batch(json.dumps(pages).encode(), [1, 2, 3])
    assert [page.charged for page in rendered(bodies)] == [False, False, True]
    assert "secret" not in rendered(bodies)[0].model_dump_json()


def test_an_open_jobs_heading_keeps_its_links_and_markup():
    markdown = r"# See [\[1\] \*a\*](https://a.example/?b=c&d) &lt;b> C:\d \#"
    heading = {"type": "heading", "box": BOX, "text": "See", "markdown": markdown, "level": 1}
    blocks = [heading | {"font": {"size": 20, "bold": True}}]
    batch = json.dumps([old_page(1, "See", markdown=markdown, blocks=blocks)]).encode()
    [page] = rendered(json_to_tree.convert_batch(batch, [1])[0])
    assert page.markdown == markdown


def test_a_batch_with_the_wrong_pages_keeps_none():
    batch = json.dumps([old_page(1, "a"), old_page(1, "b")]).encode()
    assert json_to_tree.convert_batch(batch, [1, 2]) == ({}, [None, None])


@pytest.mark.slow
def test_the_results_are_converted_a_few_at_a_time(dsn):
    schema.migrate(dsn, "0003")
    sql(dsn, "INSERT INTO accounts (name, concurrency) VALUES ('a', 1)")
    count, body = 100, old_result(old_page(1, "a", markdown="a" * 1_000_000))
    settle = """
        WITH ids AS MATERIALIZED (SELECT gen_random_uuid() AS id FROM generate_series(1, $2))
        SELECT settle_charge(id, $1, '1 h')
        FROM ids, open_charge(id, 1, 1, 0, NULL, 'pdf', 'p', '1 h', NULL, NULL, 9)"""
    sql(dsn, settle, body, count)
    tracemalloc.start()
    try:
        schema.migrate(dsn)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert sql(dsn, "SELECT count(*) FROM result_pages")[0][0] == count
    assert peak_bytes < count * len(body) / 3
