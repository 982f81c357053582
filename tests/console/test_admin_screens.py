"""The operator's jobs that move no money: webhooks, keys, erasure and long lists."""

import re
import secrets

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook, WebhookVerificationError

from tests.fixtures.pdf import build_pdf
from tests.support.console import enter, follow, press
from tests.support.servers import eventually
from tests.webhooks.test_sender import listening

pytestmark = pytest.mark.slow


@pytest.fixture
def admin(server):
    return server.admin()


@pytest.fixture
def receiver(admin, client):
    with listening() as http:
        account = admin.patch(f"/admin/accounts/{client.name}", json={"webhook_url": http.url})
        http.secret = account.json()["webhook_secret"]
        yield http


@pytest.fixture
def settings(visit, server, admin, client, receiver):
    return visit(server, admin.key, f"/#accounts/{client.name}/settings")


def send_test_event(page, receiver):
    count = len(receiver.calls)
    press(page, "Send a test event")
    eventually(lambda: page.wait_for_timeout(20) or len(receiver.calls) > count)
    return receiver.calls[-1]


def test_a_test_event_goes_only_to_the_url_in_view(settings, receiver):
    send_test_event(settings, receiver)
    expect(settings.get_by_text("was delivered")).to_be_visible()
    settings.get_by_label("Webhook URL").fill(f"{receiver.url}/new")
    expect(settings.get_by_text("was delivered")).to_have_count(0)
    press(settings, "Send a test event")
    expect(settings.get_by_role("alert")).to_contain_text("not saved, so nothing was sent")
    assert len(receiver.calls) == 1
    press(settings, "Save URL")
    expect(settings.get_by_text("Saved.", exact=True)).to_be_visible()
    assert send_test_event(settings, receiver)[0].endswith("/new")


def test_a_secret_is_rotated_with_an_overlap_or_with_none(settings, receiver):
    def rotate(overlap):
        press(settings, "Rotate secret")
        settings.get_by_label("The old secret").select_option(label=overlap)
        press(settings, "Make a new secret")
        secret = settings.locator(".secret").inner_text()
        press(settings, "Close")
        _, *signed = send_test_event(settings, receiver)
        assert Webhook(secret).verify(*signed)
        return signed

    assert Webhook(receiver.secret).verify(*rotate("For a day"))
    signed = rotate("Not at all, since it has leaked")
    with pytest.raises(WebhookVerificationError):
        Webhook(receiver.secret).verify(*signed)


def test_a_410_is_shown_until_events_are_sent_again(visit, server, admin, client, receiver):
    receiver.statuses = [410]
    client.ocr(build_pdf(3, count=2))
    eventually(lambda: admin.get(f"/admin/accounts/{client.name}").json()["webhook_disabled_at"])
    page = visit(server, admin.key, "/#webhooks")
    expect(page.get_by_role("alert")).to_contain_text("their events are dropped")
    page.get_by_role("link", name=client.name).click()
    press(page, "Send a test event")
    expect(page.get_by_text("Other events are still dropped")).to_be_visible()
    press(page, "Send events again")
    expect(page.get_by_text("answered 410")).to_have_count(0)
    stopped = admin.get("/admin/accounts", params={"webhook_disabled": True})
    assert client.name not in stopped.raise_for_status().text


def test_an_account_is_erased_only_by_its_name_and_keeps_its_statement(settings, client):
    client.ocr(build_pdf(2))
    press(settings, "Erase account")
    expect(settings.get_by_role("dialog")).to_contain_text("987 credits can never be spent")
    enter(settings, f"Type {client.name} to confirm", "yes")
    expect(settings.get_by_text("nothing was erased")).to_be_visible()
    assert client.balance() == "987"
    enter(settings, f"Type {client.name} to confirm", client.name)
    expect(settings.get_by_text("is erased.")).to_be_visible()
    assert client.get("/balance").status_code == 401
    settings.get_by_role("main").get_by_role("link", name="Month").click()
    settings.get_by_role("row", name="987").get_by_role("link").first.click()
    expect(settings.get_by_text("This account was erased")).to_be_visible()
    expect(settings.locator(".sums")).to_contain_text("Closing balance987")


def test_a_revoked_key_is_replaced_by_one_of_its_account(visit, server, admin, client):
    def made():
        key = admin.get(f"/admin/keys/{page.locator('.secret').inner_text()[:13]}").json()
        press(page, "Close")
        return [key[name] for name in ("account", "name", "role", "budget", "budget_period")]

    name = f"Scanner {secrets.token_hex(4)}"
    page = visit(server, admin.key, "/#keys")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Role").select_option("restricted")
    page.get_by_label("Budget").fill("70")
    page.get_by_label("Period").select_option("day")
    enter(page, "Account", client.name)
    assert (first := made()) == [client.name, name, "restricted", "70", "day"]

    for typed, count in [(client.name[2:].upper(), 2), (name[3:].lower(), 1)]:
        enter(page, "Search", typed)
        expect(page.locator("td[data-label=Account]")).to_have_text([client.name] * count)
    for action in ("Revoke pm_", "Revoke key", "Replace pm_", "Create replacement"):
        page.get_by_role("button", name=action).click()
    assert made() == first

    page.get_by_role("row", name="Active").get_by_role("button", name="Edit pm_").click()
    page.get_by_role("dialog").get_by_label("Role").select_option("owner")
    page.get_by_role("dialog").get_by_label("Last day").fill("2999-03-04")
    press(page, "Save key")
    expect(page.locator("tbody tr").last).to_contain_text(re.compile("Owner.*Until Mar 5, 2999"))


def test_a_list_keeps_its_place_after_an_edit_and_back(visit, server, admin, client):
    ids = [admin.post(f"/admin/accounts/{client.name}/keys").json()["id"] for _ in range(59)]
    page = visit(server, admin.key, f"/#keys?search={client.name}")
    rows = page.locator("tbody tr")
    press(page, "Show more")
    expect(rows).to_have_count(50)
    press(page, f"Edit {ids[40]}")
    enter(page, "Budget, in total", "7")
    edited = page.get_by_role("row", name="0 of 7")
    expect(edited).to_be_in_viewport()
    expect(edited.get_by_role("button", name="Edit")).to_be_focused()

    edited.get_by_role("link", name="0 of 7").click()
    expect(page.get_by_label("Key", exact=True)).to_have_value(ids[40])
    expect(page.get_by_text("No entry fits")).to_be_visible()
    page.go_back()
    expect(edited).to_be_in_viewport()
    expect(rows).to_have_count(50)
    press(page, "Show more")
    expect(rows).to_have_count(60)


def test_the_month_is_totalled_and_sorted_over_every_page(visit, server, admin):
    stem = secrets.token_hex(6)
    for number in range(1, 31):
        admin.post("/admin/accounts", json={"name": f"{stem}-{number:02}", "credits": number})
    page = visit(server, admin.key, f"/#month?search={stem}")
    first = page.locator("td[data-label=Account]").first
    expect(page.locator(".sums")).to_contain_text("Closing balance465")
    for heading, number in [("Closing", "30"), ("Closing", "01"), ("Granted", "30")]:
        press(page, heading)
        expect(first).to_have_text(f"{stem}-{number}")
    page.reload()
    expect(first).to_have_text(f"{stem}-30")
    with page.expect_download() as saved:
        press(page, "Export CSV")
    assert saved.value.path().read_text().count(stem) == 30


def test_a_refund_rate_has_a_period_and_leads_to_its_receipts(visit, server, admin, client):
    client.ocr(build_pdf(3, count=2))
    page = visit(server, admin.key)
    follow(page, "Refunds")
    page.get_by_label("From, in UTC").fill("2020-01-01")
    expect(link := page.get_by_role("link", name="not the pages charged")).to_have_attribute(
        "href", re.compile("since=2020-01-01")
    )
    link.click()
    press(page, f"Charge {client.charged()}")
    expect(page.get_by_role("dialog")).to_contain_text("Refunded in full")
    press(page, "Close")
    page.get_by_label("To, in UTC").fill("2020-01-31")
    expect(page.get_by_text("Nothing was refunded")).to_be_visible()
    page.get_by_label("To, in UTC").fill("2019-01-31")
    expect(page.get_by_role("alert")).to_have_text("The period ends before it starts.")
