import csv
import io
from decimal import Decimal

import pytest

from tests.fixtures.pdf import build_pdf
from tests.support.postgres import sql
from tests.support.servers import problem


def exported(client, **params):
    answer = client.get("/ledger", params=params, headers={"Accept": "text/csv"})
    assert answer.headers["content-type"] == "text/csv; charset=utf-8"
    return list(csv.DictReader(io.StringIO(answer.text)))


def test_usage_has_every_day_and_adds_up(client):
    for document in (build_pdf(3), build_pdf(1), build_pdf(3, count=2)):
        client.ocr(document)
    days = client.get("/usage").json()["days"]
    totals = {name: sum(Decimal(day[name]) for day in days) for name in days[0] if name != "date"}
    assert len(days) == 30
    assert [totals[name] for name in ("charges", "pages", "charged")] == [3, 6, 39]
    assert [totals[name] for name in ("refunds", "refunded_pages", "refunded")] == [1, 2, 13]

    old = client.get("/usage?since=2020-02-28&until=2020-03-01").json()["days"]
    assert [(day["date"], day["charged"]) for day in old] == [
        ("2020-02-28", "0"),
        ("2020-02-29", "0"),
    ]
    assert problem(client.get("/usage?since=1980-01-01")) == (400, "invalid_request")


def test_the_export_is_whole_and_adds_up_to_the_balance(server, client):
    sql(
        server.settings["database_url"],
        """INSERT INTO ledger_entries (account_id, kind, amount_millicredits)
           SELECT id, 'adjustment', -1 FROM accounts, generate_series(1, 2100) WHERE name = $1""",
        client.name,
    )
    client.ocr(build_pdf(3, count=2))
    rows = exported(client)
    assert len({row["id"] for row in rows}) == len(rows) == 2103
    assert sum(Decimal(row["amount"]) for row in rows) == Decimal(client.balance())
    assert [row["amount"] for row in exported(client, limit=2)] == ["13", "-13"]
    assert [row["reason"] for row in exported(client, kind="refund")] == ["page_count_mismatch"]


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("  @SUM(A1)", "'  @SUM(A1)"),
        ("-2+3", "'-2+3"),
        ("a;=1+1", "a;'=1+1"),
        ('Müller, "Ltd" a=b', 'Müller, "Ltd" a=b'),
    ],
)
def test_text_in_the_export_is_never_a_formula(server, client, text, cell):
    credit = {"amount": "1", "reference": text, "reason": text}
    server.admin().post(f"/admin/accounts/{client.name}/credits", json=credit)
    assert (exported(client)[0]["reference"], exported(client)[0]["reason"]) == (cell, cell)
