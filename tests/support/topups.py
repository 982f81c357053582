"""What the tests of top-ups do and look at. A credit costs a cent."""

from tests.fixtures.pdf import build_pdf

PAGE_CREDITS = 100


def spend(client, credits):
    client.ocr(build_pdf(credits // PAGE_CREDITS)).raise_for_status()


def shown(client, payment, *fields):
    topup = client.get(f"/topups/{payment.topup['id']}").raise_for_status().json()
    return tuple(topup[field] for field in fields)


def suspension(admin, client):
    account = admin.get(f"/admin/accounts/{client.name}").json()
    return account["suspended"], account["suspension_reason"]
