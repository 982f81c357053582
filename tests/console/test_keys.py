"""The Keys screen, and the console as a restricted key sees it."""

import pytest
from playwright.sync_api import expect

from tests.fixtures.pdf import build_pdf
from tests.support.console import press
from tests.support.postgres import sql

pytestmark = pytest.mark.slow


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


def test_an_expired_key_is_told_so(visit, server, client):
    page = visit(server, client.key, "/#keys")
    expect(page.get_by_text("Signed in")).to_be_visible()
    expire = "UPDATE api_keys SET expires_at = now() WHERE id = $1"
    sql(server.settings["database_url"], expire, client.id)
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    for signed_out in (page, visit(server, client.key)):
        expect(signed_out.get_by_role("alert")).to_contain_text("key has expired")
