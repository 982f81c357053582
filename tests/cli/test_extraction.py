import csv

import pytest
import typer

from pagemeter.cli.client.extraction import check_options
from tests.fixtures.digital import digital_pdf
from tests.fixtures.invoices import invoice_page
from tests.support.postgres import sql
from tests.support.servers import pagemeter


def test_a_rerun_has_every_row_and_pays_only_for_new_files(real_server, tmp_path):
    client, mail = real_server.account(), tmp_path / "mail"
    mail.mkdir()
    (mail / "b.pdf").write_bytes(digital_pdf(invoice_page("2041")))
    (mail / "blank.pdf").write_bytes(digital_pdf(""))

    def run(*more):
        options = {"cwd": tmp_path, "url": real_server.url, "api_key": client.key}
        done = pagemeter("ocr", "mail", "--extract=invoice", *more, **options)
        assert done.returncode == 0, done.stderr
        assert "blank.pdf: None of the fields was found." in done.stderr
        return done.stdout

    def totals(text):
        return [(row["file"], row["total"]) for row in csv.DictReader(text.splitlines())]

    assert totals(run("--format=csv")) == [("mail/b.pdf", "360.00")]
    run("--out=out")
    assert client.balance() == "983.5"
    first = (tmp_path / "out/invoices.csv").read_text("utf-8-sig")

    expire = """UPDATE results SET expires_at = now() FROM charges c, accounts a
        WHERE charge_id = c.id AND c.account_id = a.id AND a.name = $1"""
    sql(real_server.settings["database_url"], expire, client.name)
    (mail / "a.pdf").write_bytes(digital_pdf(invoice_page("7730")))
    run("--out=out")
    second = (tmp_path / "out/invoices-2.csv").read_text("utf-8-sig")
    assert totals(second) == [("mail/a.pdf", "360.00"), *totals(first)]
    assert (len(totals(first)), client.balance()) == (1, "973.5")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("invoice", "{}", "csv", None), "either it or --extract"),
        (("invoice", None, "text", None), "only csv and json"),
        ((None, None, "csv", None), "csv needs"),
        (("invoice", None, "json", "items"), "needs --format csv"),
        (("invoice", None, "csv", "lines"), "the only list is items"),
    ],
)
def test_options_that_would_waste_a_purchase_are_refused(options, message):
    with pytest.raises(typer.BadParameter, match=message):
        check_options(*options)
