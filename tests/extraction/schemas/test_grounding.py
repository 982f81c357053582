"""From a model's answer to values and citations, with the tasks that the workers run."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemeter.datamodel import tree
from pagemeter.datamodel.packing import pack_page
from pagemeter.pipeline.extract import tasks
from tests.support.extraction import list_of, record

DATE = {"type": "string", "format": "date"}
DECIMAL = {"anyOf": [{"type": "number"}, {"type": "string"}]}  # As Pydantic writes it.


def page(number, text):
    """A character is 10 by 20 pixels. Two spaces are within a word, and | is a wide gap."""
    lines = []
    for row, line in enumerate(text.splitlines()):
        words, left = [], 0
        for word in line.replace("  ", "\0").split(" "):
            box = (left, 20 * row, left + 10 * len(word), 20 * row + 20)
            words += [tree.Word(word.replace("\0", " "), box, 1)] * (word != "|")
            left = box[2] + 10
        lines.append(tree.Line(line, (0, 20 * row, left, 20 * row + 20), 1, words))
    block = tree.Block(tree.block_id(number, 0), "paragraph", (0, 0, 1, 1), lines=lines)
    return pack_page(tree.Page(number, "ocr", blocks=[block]))


def extract(texts, schema, *answers, context_tokens=32_000):
    pages = [page(number, text) for number, text in enumerate(texts, 1)]
    schema = tasks.accept_schema(json.dumps(schema).encode(), context_tokens)
    plan = tasks.plan_calls(pages, schema, context_tokens)
    found = []
    for part, answer in zip(plan.parts, answers, strict=True):
        own = pages[part.rows[0].page - 1 : part.rows[-1].page]
        text = answer if isinstance(answer, str) else json.dumps(answer)
        found.append(tasks.ground_answer(own, part, schema, plan.conventions, text).grounded)
    [entry] = json.loads(tasks.merge_parts(schema, found, [1]).json) or [None]
    return entry


def value(text, field, answer):
    entry = extract([text], record(a=field), {"a": answer})
    return entry and entry["values"]["a"]


@pytest.mark.parametrize(
    ("text", "field", "answer", "expected"),
    [
        ("Sold by ACME Ltd.", "string", "Acme ltd", "ACME Ltd"),
        ("Sold by ACME Ltd.", "string", "Acme Limited", None),
        ("Sold by ACME Ltd.", "string", "ACM", None),
        ("Sold by ACME Ltd.", "string", "", None),
        ("O\u2019Neil & Sons", "string", "O'Neil & Sons", "O\u2019Neil & Sons"),
        ("an inter-\nnational firm", "string", "international firm", "international firm"),
        ("a well-\nknown firm", "string", "well-known", "well-known"),
        ("DE89 3704 0044", "string", "DE8937040044", "DE89 3704 0044"),
        ("請求書は山田商事より", "string", "山田商事", "山田商事"),
        ("Paid to [redacted] today", "string", "[redacted]", None),
        ("Rent [deleted:  850] 900", "number", "850", None),
        ("Rent [deleted:  850] 900", "number", "900", 900),
        ("Total $1,360.50", "number", "1,360.50", 1360.5),
        ("Total $1,360.50", "number", "360.50", None),
        ("Total $1,360.50", "number", "1,360", None),
        ("Fee $.50", "number", "50", None),
        ("Summe 1.360 € und 2,50 €", "number", "1.360 €", 1360),
        ("Total 12.50", "number", 12.5, None),
        ("Total 12", "integer", 12, 12),
        ("Total 12.50", "integer", "12.50", None),
        ("Credit -12.50", "number", "-12.50", -12.5),
        ("Credit -12.50", "number", "12.50", None),
        ("Credit -$12.50", "number", "12.50", None),
        ("Loss (1,250)", "number", "1,250", None),
        ("Loss (1,250)", "number", "(1,250)", -1250),
        ("Credit -12.50\nFee 12.50", "number", "12.50", 12.5),
        ("within thirty (30) days", "integer", "30", 30),
        ("within thirty (30) days", "integer", "(30)", 30),
        ("Net result (30)", "integer", "30", None),
        ("Net result (30)", "integer", "(30)", -30),
        ("VAT (19%)", "number", "(19%)", None),
        ("VAT (19%) | 3.80", "number", "19", 19),
        ("Growth | (19%)", "number", "(19%)", -19),
        ("Growth | (19%)", "number", "19%", None),
        ("five hundred dollars ($500.00) a month", "number", "$500.00", 500),
        ("five hundred dollars ($500.00) a month", "number", "($500.00)", None),
        ("Refund | (30) | Paid", "integer", "(30)", -30),
        ("Credit -€ 12.50", "number", "12.50", None),
        ("Credit -EUR 12.50", "number", "12.50", None),
        ("Credit -€ 12.50", "number", "-€ 12.50", -12.5),
        ("Credit ($ 12.50)", "number", "12.50", None),
        ("Credit (12,50 €)", "number", "12,50", None),
        ("Credit | - 12.50", "number", "12.50", None),
        ("Postage - 12.50", "number", "12.50", 12.5),
        ("Total 1 234,56 €", "number", "1 234,56", 1234.56),
        ("Total 1 234,56 €", "number", "234,56", None),
        ("Total 1 234,56 €", "number", "1", None),
        ("Nail | 2 | 100.00", "number", "100.00", 100),
        ("Nail | 2 | 100.00", "number", "2100.00", None),
        ("Paid 12/03/26 100.00", "number", "100.00", 100),
        ("Nail 5.00 100.00", "number", "100.00", 100),
        ("Fee £1.5m", "number", "1.5", None),
        ("Fee Rs 1.5 lakh", "number", "1.5", None),
        ("家賃 5万円", "number", "5万円", None),
        ("Fee 15.00 Billing period", "number", "15.00", 15),
        ("Length 1.5m", "number", "1.5m", 1.5),
        ("Rate 4½%", "number", "4½%", None),
        ("Rate 4 1/2%", "number", "4", None),
        ("Credit -12.50", DECIMAL, "12.50", None),
        ("Sales of $1.5 million", DECIMAL, "1.5", None),
        ("Total EUR 1.360,50", DECIMAL, "EUR 1.360,50", 1360.5),
        ("Flat 7b", {"type": ["integer", "string"]}, "7b", "7b"),
        ("Flat 7", {"type": ["integer", "string"]}, "7", 7),
        ("shall [deleted:  not] pay", "string", "shall pay", "shall pay"),
        ("It ends.", "boolean", {"evidence": ".", "value": True}, None),
        ("Fee", {"type": "string", "enum": ["a", 1]}, {"evidence": "Fee", "value": 1}, None),
        ("ÉCU", {"type": "string", "pattern": r"^(?<name>\p{Lu}+)$"}, "ÉCU", "ÉCU"),
        ("ab", {"type": "string", "pattern": "^(?!b)a"}, "ab", "ab"),
        ("a" * 60 + ".", {"type": "string", "pattern": r"^(\w+\s?)+$"}, "a" * 60 + ".", None),
        ("Shop", {"anyOf": [{"const": 1}, {"const": 2}]}, {"evidence": "Shop", "value": 2}, 2),
        ("Invoice INV-2041", "integer", "2041", 2041),
        ("Sales of $1.5 million", "number", "$1.5", None),
        ("Sales of $1.5 million", "number", "$1.5 million", None),
        ("Total 12345678901234567.89", "number", "12345678901234567.89", None),
        ("Score 300", {"type": "number", "maximum": 100}, "300", None),
        ("Code A7", {"type": "string", "pattern": r"^\d+$"}, "A7", None),
        ("Flat 7b", {"type": ["integer", "string"]}, "Flat", "Flat"),
        ("Dated 12 March 2026", DATE, "12 March 2026", "2026-03-12"),
        ("Dated 12 March 2026", DATE, "2026-03-12", None),
        ("Dated 03/04/2026, due 25/04/2026", DATE, "03/04/2026", "2026-04-03"),
        ("It renews yearly", "boolean", {"evidence": "renews yearly", "value": True}, True),
        ("It never renews", "boolean", {"evidence": "never renews", "value": False}, False),
        ("It renews yearly", "boolean", {"evidence": "it is automatic", "value": True}, None),
        ("It renews yearly", "boolean", {"evidence": "renews", "value": 1}, None),
        ("It renews yearly", "boolean", True, None),
        ("Used as a shop", {"enum": ["office", "shop"]}, {"evidence": "shop", "value": "x"}, None),
        ("Second class", {"enum": [1, 2]}, {"evidence": "Second", "value": 2}, 2),
    ],
)
def test_a_value_is_what_the_page_shows_or_null(text, field, answer, expected):
    found = value(text, field, answer)
    assert (found, type(found)) == (expected, type(expected))


def test_a_value_cites_each_line_that_it_is_printed_on():
    entry = extract(
        ["Cover", "Bill to: Corner\nStreet Library, Eastwick"],
        record(**{"to/from": "string"}),
        {"to/from": "Corner Street Library", "unasked": "Cover"},
    )
    assert entry["values"] == {"to/from": "Corner Street Library"}
    assert entry["citations"] == {
        "/to~1from": [
            {"page": 2, "box": [90, 0, 150, 20], "text": "Corner"},
            {"page": 2, "box": [0, 20, 150, 40], "text": "Street Library"},
        ]
    }


def test_a_date_that_nothing_settles_is_null_and_keeps_its_print():
    schema = record("date", date=DATE, number="integer")
    entry = extract(["No. 7 of 03/04/2026"], schema, {"date": "03/04/2026", "number": "7"})
    assert (entry["values"]["date"], entry["checks"]) == (None, {"matches_schema": False})
    assert entry["citations"]["/date"][0]["text"] == "03/04/2026"


def test_what_is_not_found_keeps_its_place_and_an_optional_field_is_valid():
    party = record("name", name="string")
    nullable = {"anyOf": [party, {"type": "null"}]}
    schema = record("a", a="string", b="number", c=party, d=nullable, e=list_of(party))
    entry = extract(["One"], schema, {"a": "One", "c": 3, "e": [{"name": "Two"}]})
    assert entry["values"] == {"a": "One", "b": None, "c": {"name": None}, "d": None, "e": []}
    assert entry["checks"] == {"matches_schema": True, "lists_are_whole": False}


def test_items_are_cited_in_their_own_rows_and_a_repeat_is_dropped():
    rows = ["Nail 2 5.00 10.00", "Bolt 1 5.00 5.00", "Nail 2 5.00 10.00"]
    names = ("name", "count", "price", "amount")
    items = [dict(zip(names, row.split(), strict=True)) for row in rows]
    schema = record(items=list_of(record(**dict.fromkeys(names, "string"))))
    entry = extract(["\n".join(rows)], schema, {"items": items + items[2:] * 3})
    assert entry["values"]["items"] == items
    boxes = {pointer: cited[0]["box"] for pointer, cited in entry["citations"].items()}
    assert [{boxes[f"/items/{n}/{name}"][1] for name in names} for n in range(3)] == [
        {0},
        {20},
        {40},
    ]
    assert boxes["/items/1/price"][0] < boxes["/items/1/amount"][0]


def cited_rows(entry):
    return {pointer: cited[0]["box"][1] // 20 for pointer, cited in entry["citations"].items()}


def test_of_equal_prints_the_one_with_the_label_or_that_stands_alone_is_cited():
    text = "Order 7730 of 12/03/2026\nBoxes: 12\nSubtotal 80.00\nTax 0.00\nTotal 80.00"
    answer = {"order": "7730", "count": "12", "grandTotal": "80.00", "subtotal": "80.00"}
    entry = extract([text], record(**dict.fromkeys(answer, "number")), answer)
    assert cited_rows(entry) == {"/order": 0, "/count": 1, "/grandTotal": 4, "/subtotal": 2}


def test_an_item_of_several_lines_does_not_cite_the_amount_of_the_one_before():
    items = [{"name": name, "price": "5.00"} for name in ("Nail", "Bolt")]
    schema = record(items=list_of(record(name="string", price="number")))
    entry = extract(["Nail\nsteel\n5.00\nBolt\nbrass\n5.00"], schema, {"items": items})
    assert list(cited_rows(entry).values()) == [0, 2, 3, 5]


def test_equal_items_may_share_a_date_that_is_printed_once():
    item = {"day": "25 May 2026", "payee": "Cafe", "amount": "3.00"}
    schema = record(items=list_of(record(day="string", payee="string", amount="number")))
    entry = extract(["25 May 2026 Cafe 3.00\nCafe 3.00"], schema, {"items": [item] * 3})
    assert list(cited_rows(entry).values()) == [0, 0, 0, 0, 1, 1]


def test_a_list_keeps_choices_with_one_evidence_and_prints_that_are_ambiguous():
    schema = record(uses=list_of({"enum": ["shop", "home"]}), days=list_of(DATE))
    uses = [{"evidence": "shop and flat", "value": use} for use in ("shop", "home", "home")]
    entry = extract(["A shop and flat, 03/04/2026"], schema, {"uses": uses, "days": ["03/04/2026"]})
    assert entry["values"] == {"uses": ["shop", "home"], "days": [None]}
    assert entry["citations"]["/days/0"][0]["text"] == "03/04/2026"


def test_a_list_that_lost_an_item_says_so():
    schema = record(names=list_of("string"))
    entry = extract(["Nail Bolt"], schema, {"names": ["Nail", "Bolts"]})
    assert (entry["values"]["names"], entry["checks"]["lists_are_whole"]) == (["Nail"], False)


@pytest.mark.parametrize("is_unique", [True, False])
def test_an_item_that_two_parts_give_is_merged_or_reported(is_unique):
    text = "\n".join(["Between Acme and others, on these terms"] * 50)
    schema = record(parties=list_of("string") | {"uniqueItems": is_unique})
    entry = extract([text, text], schema, *[{"parties": ["Acme"]}] * 2, context_tokens=2048)
    assert entry["values"]["parties"] == ["Acme"] * (1 if is_unique else 2)
    assert entry["checks"] == {"matches_schema": True, "parts_agree": is_unique}


def test_struck_print_is_not_sent():
    pages = [page(1, "Rent [deleted:  850] 900\n[deleted:  No  pets]")]
    [part] = tasks.plan_calls(pages, json.dumps(record(a="number")), 32_000).parts
    assert part.text.split() == ["Rent", "900"]


def test_a_long_page_is_read_in_parts_whose_values_are_joined():
    lines = [f"Row {n} is here" for n in range(200)]
    schema = record(first="integer", last="integer", rows=list_of("integer"))
    answers = {"first": "0", "rows": ["7", "150"]}, {"first": "101", "last": "199", "rows": ["150"]}
    entry = extract(["\n".join(lines)], schema, *answers, context_tokens=2048)
    assert entry["values"] == {"first": 0, "last": 199, "rows": [7, 150]}
    assert entry["citations"]["/rows/1"][0]["box"][1] == 150 * 20
    assert (entry["checks"]["matches_schema"], entry["checks"]["parts_agree"]) == (True, False)


@pytest.mark.parametrize("wrapping", ["```json\n{}\n```", "<think>Is it {{1}}?</think>{} Done."])
def test_an_answer_is_found_within_a_fence_or_after_reasoning(wrapping):
    answer = wrapping.format('{"a": 12.50}')
    assert extract(["Total 12.50"], record(a="number"), answer)["values"] == {"a": 12.5}


_TEXT = st.text("ab 1.,-()\n€é", max_size=12)
_JSON = st.recursive(
    st.none() | st.booleans() | _TEXT,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["a", "evidence", "value"]), inner, max_size=3)
    ),
    max_leaves=6,
)


@settings(max_examples=60)
@given(st.lists(_TEXT, min_size=1, max_size=4), _JSON)
def test_whatever_the_model_says_each_value_is_cited_from_the_page(pieces, junk):
    lines = [" ".join(line.split()) for line in " ".join(["a", *pieces]).splitlines()]
    text = "\n".join(filter(None, lines))
    schema = record(a=list_of(record(a="string")), b=list_of("number"), c="boolean")
    answer = {"a": [junk, *({"a": piece} for piece in ["a", *pieces])], "b": pieces, "c": junk}
    entry = extract([text], schema, answer)
    assert all(c["text"] in text for cited in entry["citations"].values() for c in cited)
    for name, suffix in (("a", "/a"), ("b", "")):
        for index in range(len(entry["values"][name])):
            assert entry["citations"][f"/{name}/{index}{suffix}"]
