"""The Keys screen, and the console as a restricted key sees it."""

import re

import pytest
from playwright.sync_api import expect

from tests.fixtures.pdf import build_pdf
from tests.support.console import follow, lose_answer, press
from tests.support.postgres import sql

pytestmark = pytest.mark.slow

NOON = "2900-01-01T12:00:00Z"
NO_VALUE = re.compile("null|NaN|undefined|Balance")


def take_secret(page):
    secret = page.locator(".secret").inner_text()
    page.locator("dialog.pinned").get_by_role("button", name="Close").click()
    return secret


def test_an_owner_makes_edits_rotates_and_revokes_a_key(visit, server, client):
    page = visit(server, client.key, "/#keys")
    page.get_by_label("Name").fill("<b>CI</b>")
    page.get_by_label("Budget").fill("1,000")
    press(page, "Create key")
    old = server.client(take_secret(page))
    row = page.get_by_role("row").filter(has_text=old.id)
    expect(row).to_contain_text(f"<b>CI</b>{old.id}Restricted, made by {client.id}")

    press(page, f"Edit {old.id}")
    page.get_by_role("dialog").get_by_label("Role").select_option("member")
    page.get_by_label("Budget, in total").fill("20")
    press(page, "Save key")
    expect(row).to_contain_text("0 of 20 in total")

    press(page, f"Rotate {old.id}")
    page.get_by_label("The old secret stops working").select_option("In an hour")
    press(page, "Rotate key")
    new = server.client(take_secret(page))
    assert (old.key != new.key, old.balance(), new.balance()) == (True, "1000", "1000")

    press(page, f"Revoke {old.id}")
    press(page, "Revoke key")
    expect(row).to_have_count(0)
    assert new.get("/balance").status_code == 401
    page.get_by_label("Show").select_option("Revoked keys")
    expect(row).to_contain_text("Revoked")


def test_the_last_owner_stays_signed_in_through_a_rotation_and_must_insist_to_go(
    visit, server, client
):
    page = visit(server, client.key, "/#keys")
    press(page, f"Rotate {client.id}")
    press(page, "Rotate key")
    take_secret(page)
    assert client.get("/balance").status_code == 401
    press(page, f"Revoke {client.id}")
    press(page, "Revoke key")
    expect(page.get_by_role("alert")).to_contain_text("no owner key")
    expect(page.get_by_role("alert")).not_to_contain_text("force")
    page.get_by_label("Even if it is the last owner key").check()
    press(page, "Revoke key")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_the_last_owner_is_not_locked_out_by_a_lost_answer(visit, server, client):
    page = visit(server, client.key, "/#keys")
    page.route("**/rotate", lose_answer, times=1)
    press(page, f"Rotate {client.id}")
    press(page, "Rotate key")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    visit.faults[:] = [fault for fault in visit.faults if "ERR_FAILED" not in fault]
    assert client.get("/balance").is_success
    press(page, "Rotate key")
    new = server.client(take_secret(page))
    assert [key.get("/balance").status_code for key in (client, new)] == [401, 200]


def test_the_operator_replaces_a_key_within_its_makers_budget_and_lifts_that(visit, server, client):
    admin = server.admin()
    limited = server.key_from(
        admin, f"/admin/accounts/{client.name}/keys", role="owner", budget="70", expires_at=NOON
    )
    old = server.key_from(limited)
    for key in (old, limited):
        client.delete(f"/keys/{key.id}").raise_for_status()
    page = visit(server, admin.key, f"/#accounts/{client.name}/keys")
    press(page, f"Replace {old.id}")
    press(page, "Create replacement")
    new = server.client(take_secret(page))
    shown = new.get(f"/keys/{new.id}").json()
    assert (shown["budget_left"], shown["expires_at"]) == ("70", NOON)
    row = page.get_by_role("row").filter(has_text=new.id)
    expect(row).to_contain_text(f"Shares the operator's limits on {limited.id}")
    expect(row).to_contain_text("70 left")
    warning = page.get_by_text(f"no limit binds the owner {client.id}")
    expect(warning).to_be_visible()

    press(page, f"Edit {limited.id}")
    page.get_by_label("Budget, in total").fill("")
    press(page, "Save key")
    expect(row).not_to_contain_text("left")


def test_a_restricted_key_reads_sees_no_balance_and_revokes_itself(visit, server, client):
    key = server.key_from(client, budget="100")
    page = visit(server, key.key)
    expect(page.locator(".who")).to_contain_text("100 credits left")
    document = {"name": "a.pdf", "mimeType": "application/pdf", "buffer": build_pdf(2)}
    page.locator("input[type=file]").set_input_files(document)
    press(page, "Read 2 pages for 13 credits")
    expect(page.locator(".who")).to_contain_text("87 credits left")
    expect(page.get_by_role("link", name="Billing")).to_have_count(0)
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("row").filter(has_text="−13")).to_be_visible()  # noqa: RUF001
    expect(page.locator("main")).to_contain_text("Spent in 30 days")
    expect(page.locator("main")).not_to_contain_text("Balance")
    page.get_by_role("link", name="Keys").click()
    press(page, f"Revoke {key.id}")
    press(page, "Revoke key")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_a_restricted_key_with_no_budget_quotes_reads_and_opens_every_screen(visit, server, client):
    page = visit(server, server.key_from(client).key)
    document = {"name": "a.pdf", "mimeType": "application/pdf", "buffer": build_pdf(2)}
    page.locator("input[type=file]").set_input_files(document)
    expect(page.get_by_role("button", name="Read 2 pages for 13 credits")).to_be_enabled()
    expect(page.locator("body")).not_to_contain_text(NO_VALUE)
    press(page, "Read 2 pages for 13 credits")
    expect(page).to_have_url(re.compile("#result/"))
    expect(page.get_by_text("a.pdf").first).to_be_visible()
    expect(page.locator("body")).not_to_contain_text(NO_VALUE)
    for tab, text in [("Documents", "a.pdf"), ("Usage", "Spent in 30 days"), ("Keys", "Your key")]:
        follow(page, tab)
        expect(page.locator("main")).to_contain_text(text)
        expect(page.locator("body")).not_to_contain_text(NO_VALUE)
    assert client.balance() == "987"


def test_an_expired_key_is_told_so(visit, server, client):
    page = visit(server, client.key, "/#keys")
    expect(page.get_by_text("Signed in")).to_be_visible()
    expire = "UPDATE api_keys SET expires_at = now() WHERE id = $1"
    sql(server.settings["database_url"], expire, client.id)
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    for signed_out in (page, visit(server, client.key)):
        expect(signed_out.get_by_role("alert")).to_contain_text("key has expired")
