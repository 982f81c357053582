"""A charge's lines, and the cost of its model calls, in everything that shows money."""

import csv
import io
import json
from uuid import uuid4

import pytest

from pagemeter.errors import Problem
from tests.fixtures.pdf import build_pdf
from tests.support.lines import Books, call
from tests.support.postgres import sql
from tests.support.scripted import scripted
from tests.support.servers import eventually, pagemeter, problem
from tests.webhooks.test_sender import listening


@pytest.fixture
def admin(server):
    return server.admin()


@pytest.fixture
def books(server, client):
    return Books(server, client)


@pytest.fixture
def model():
    """A name that no other test's calls have."""
    return uuid4().hex


def rows(records):
    return [tuple(record.values()) for record in records]


def usage_of(admin, name, **query):
    report = admin.get("/admin/usage", params={"search": name} | query).json()
    return next(each for each in report["accounts"] if each["account"] == name), report["by_model"]


def test_a_plain_read_has_one_line_from_its_quote_to_its_receipt(client):
    document = scripted(build_pdf(3), unread=[2])
    quote = client.post("/quote", content=document).json()
    assert rows(quote["lines"]) == [("ocr", None, 3, "6.5", "19.5", 0)]
    result, job = client.ocr(document).json(), client.ended(client.submit(document))
    for shown in (result, job, job["result"], client.get(f"/charges/{result['id']}").json()):
        assert rows(shown["lines"]) == [("ocr", None, 2, "6.5", "13", 1)]


def test_settling_gives_back_the_unused_pages_of_each_line_in_one_entry(client, books):
    charge = books.open(4, extraction=True)
    opened = client.get(f"/charges/{charge}").json()
    assert [line["credits"] for line in opened["lines"]] == ["26", "80", "14"]
    assert (opened["credits"], client.balance()) == ("120", "880")

    books.settle(charge, unread=[2], model=1, extraction=3)
    books.settle(charge, model=4)  # A second worker's outcome changes nothing.
    receipt = client.get(f"/charges/{charge}").json()
    assert rows(receipt["lines"]) == [
        ("ocr", None, 3, "6.5", "19.5", 1),
        ("model", "strong", 1, "20", "20", 3),
        ("extraction", None, 3, "3.5", "10.5", 1),
    ]
    assert (receipt["credits"], receipt["refunded_credits"]) == ("50", "70")
    assert client.movements() == [("charge", "-120", None), ("refund", "70", "unread_pages")]


@pytest.mark.parametrize(
    ("used", "refunds"), [({}, [("refund", "40", "unused_pages")]), ({"model": 2}, [])]
)
def test_only_the_pages_that_a_model_helped_pay_for_it(client, books, used, refunds):
    books.settle(books.open(2), **used)
    assert client.movements() == [("charge", "-53", None), *refunds]


def test_the_cap_the_budget_and_the_balance_must_cover_every_line(server, admin, client, books):
    key = admin.post(f"/admin/accounts/{client.name}/keys", json={"budget": "52"}).json()
    budgeted = Books(server, server.client(key["api_key"]))
    for refused in (
        lambda: books.open(2, cap=52_999),
        lambda: budgeted.open(2),
        lambda: Books(server, server.account("52")).open(2),
    ):
        with pytest.raises(Problem, match="The price is 53 credits"):
            refused()
    budgeted.settle(budgeted.open(1))
    assert admin.get(f"/admin/keys/{key['id']}").json()["spent"] == "6.5"


def test_an_account_has_its_own_price_for_each_item(server, admin, client, books):
    def prices():
        receipt = client.get(f"/charges/{books.settle(books.open(1, extraction=True))}").json()
        return [line["price_per_page"] for line in receipt["lines"]]

    def set_prices(*flags):
        return pagemeter("account", "set", client.name, *flags, **server.settings)

    home = f"/admin/accounts/{client.name}"
    assert admin.patch(home, json={"model_price_per_page": "0"}).json()["price_per_page"] is None
    assert prices() == ["6.5", "0", "3.5"]
    set_prices("--model-price=none", "--extraction-price=1.25")
    assert prices() == ["6.5", "20", "1.25"]
    assert "--model-price: this amount cannot be negative" in set_prices("--model-price=-1").stderr
    refused = admin.patch(home, json={"extraction_price_per_page": "1000001"})
    assert problem(refused) == (400, "invalid_request")


def test_a_webhook_has_the_lines_and_no_cost(admin, client, books):
    with listening() as receiver:
        admin.patch(f"/admin/accounts/{client.name}", json={"webhook_url": receiver.url})
        charge = books.open(2)
        books.record(call(charge, "0.5"))
        books.settle(charge, model=1)
        [(_, body, _)] = eventually(lambda: receiver.calls)
    event = json.loads(body)
    assert event["type"] == "charge.partially_refunded"
    assert event["data"] == client.get(f"/charges/{charge}").json()
    assert [line["credits"] for line in event["data"]["lines"]] == ["13", "20"]
    for path in (f"/charges/{charge}", "/charges", "/statement", "/usage", "/ledger"):
        assert "usd" not in client.get(path).raise_for_status().text


def test_statements_and_usage_split_spending_by_item(admin, client, books):
    client.ocr(build_pdf(1))
    books.settle(books.open(3, "a", extraction=True), unread=[1], model=1, extraction=2)
    books.refund(books.open(5, "a"))
    disputed = books.settle(books.open(2, "b"), model=2)
    assert admin.post(f"/admin/charges/{disputed}/credit").json()["amount"] == "53"

    statement = client.get("/statement").json()
    a, extraction = ("model", "a", 1, "20"), ("extraction", None, 2, "7")
    assert rows(statement["by_item"]) == [
        ("ocr", None, 3, "19.5"),
        a,
        ("model", "b", 0, "0"),
        extraction,
    ]
    assert usage_of(admin, client.name)[0]["by_item"] == statement["by_item"]
    export = client.get("/statement", headers={"Accept": "text/csv"}).text
    assert "item,model:a,,,1,,,,20" in export.splitlines()
    for query in ({}, {"time_zone": "Asia/Tokyo"}):
        usage = client.get("/usage", params=query).json()
        assert usage["by_item"] == statement["by_item"]
        [day] = [day for day in usage["days"] if day["credited_back_pages"]]
        assert (day["credited_back"], day["credited_back_pages"]) == ("53", 2)
    earlier = client.get("/usage", params={"until": "2020-01-01"}).json()
    assert rows(earlier["by_item"]) == [("ocr", None, 0, "0")]


def test_every_call_costs_once_whatever_became_of_it(server, admin, client, books, model):
    paid, refunded = books.open(2, model), books.refund(books.open(1, model))
    accepted = call(paid, "0.0000001", model=model)
    books.record(accepted, accepted, call(paid, "0.02", "rejected", model))
    books.record(call(paid, None, "failed", model), call(refunded, "0.3", model=model))
    books.settle(paid, model=1)
    other = Books(server, server.account())
    other.record(call(other.settle(other.open(3, model), model=3), "4", model=model))

    assert admin.get(f"/admin/charges/{paid}").json()["cost_usd"] == "0.0200001"
    assert admin.get(f"/admin/charges/{refunded}").json()["cost_usd"] == "0.3"
    own, by_model = usage_of(admin, client.name)
    expected = {"model": model, "pages": 1, "credits": "20", "cost_usd": "0.3200001"}
    expected |= {"wasted_usd": "0.32", "input_tokens": 400, "output_tokens": 40, "calls": 4}
    expected |= {"rejected_calls": 1, "failed_calls": 1, "unpriced_calls": 1}
    assert (own["cost_usd"], own["by_model"]) == ("0.3200001", [expected])
    [whole] = [each for each in by_model if each["model"] == model]
    assert (whole["credits"], whole["cost_usd"], whole["calls"]) == ("80", "4.3200001", 5)
    assert usage_of(admin, client.name, month="2020-01")[1] == []

    export = admin.get(
        "/admin/usage", params={"search": client.name}, headers={"Accept": "text/csv"}
    )
    assert [row["cost_usd"] for row in csv.DictReader(io.StringIO(export.text))] == ["0.3200001"]
    assert "4.3200001" in pagemeter("usage", **server.settings).stdout
    shown = pagemeter("charge", "show", paid, **server.settings).stdout
    assert ["model", model, "1", "20", "20", "1"] in map(str.split, shown.splitlines())


def test_costs_outlast_an_erasure_and_a_call_may_end_after_it(server, admin, client, books, model):
    charge = books.open(1, model)
    books.record(call(charge, "1", model=model))
    admin.delete(f"/admin/accounts/{client.name}").raise_for_status()
    books.record(call(charge, "2", model=model))

    name = admin.get(f"/admin/charges/{charge}").json()["account"]
    [margin] = usage_of(admin, name)[0]["by_model"]
    assert (margin["credits"], margin["cost_usd"], margin["wasted_usd"]) == ("0", "3", "3")
    assert sql(books.dsn, "SELECT used_pages FROM added_lines WHERE model = $1", model) == [(0,)]
