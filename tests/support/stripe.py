"""A loopback stand-in for Stripe. Each change of state gives the events that Stripe would send."""

import hashlib
import hmac
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY, WEBHOOK_SECRET = "sk_test_standin", "whsec_standin"
LIVE_KEY = "sk_live_standin"
MODES = {f"Bearer {KEY}": "test", f"Bearer {LIVE_KEY}": "live"}
AMOUNT_MIN = 50
# Smaller than Stripe's, so that a few refunds need a second page.
PAGE_SIZE = 3


def sign(body, secret=WEBHOOK_SECRET, age=0):
    timestamp = int(time.time()) - age
    mac = hmac.new(secret.encode(), b"%d.%s" % (timestamp, body), hashlib.sha256)
    return {"Stripe-Signature": f"t={timestamp},v1={mac.hexdigest()}"}


def event(kind, subject):
    body = {"id": _id("evt"), "object": "event", "type": kind, "data": {"object": subject}}
    return json.dumps(body).encode()


def deliver(client, body, url=""):
    return client.post(f"{url}/webhooks/stripe", content=body, headers=sign(body))


def _id(prefix):
    return f"{prefix}_{secrets.token_hex(8)}"


def _error(kind="invalid_request_error", **fields):
    return {"error": {"type": kind, **fields}}


class Payment:
    """A Checkout Session, and what follows from it."""

    def __init__(self, form, mode="test"):
        self.form, self.mode, self.refunds, self.disputes = form, mode, [], []
        self.intent = {"id": _id("pi"), "object": "payment_intent"}
        session_id = _id(f"cs_{mode}")
        self.session = {
            "id": session_id,
            "object": "checkout.session",
            "url": f"https://checkout.invalid/{session_id}",
            "status": "open",
            "payment_status": "unpaid",
            "payment_intent": None,
            "amount_total": int(form["line_items[0][price_data][unit_amount]"]),
            "currency": form["line_items[0][price_data][currency]"],
        }

    def complete(self, intent_status="succeeded", kind="completed"):
        self.intent["status"] = intent_status
        self.session |= {
            "status": "complete",
            "payment_intent": self.intent["id"],
            "payment_status": "paid" if intent_status == "succeeded" else "unpaid",
        }
        return event(f"checkout.session.{kind}", self.session)

    def expire(self):
        self.session["status"] = "expired"
        return event("checkout.session.expired", self.session)

    def refund(self, amount):
        self.refunds.append(self._reversal("refund", amount, "succeeded"))
        charge = {"id": _id("ch"), "object": "charge", "payment_intent": self.intent["id"]}
        return event("charge.refunded", charge | {"amount_refunded": self.refunded})

    def fail_refund(self, index=-1):
        self.refunds[index]["status"] = "failed"
        return event("refund.failed", self.refunds[index])

    def dispute(self, amount, status="needs_response", **fields):
        self.disputes.append(self._reversal("dispute", amount, status) | fields)
        return event("charge.dispute.created", self.disputes[-1])

    def close_dispute(self, status):
        self.disputes[-1]["status"] = status
        return event("charge.dispute.closed", self.disputes[-1])

    @property
    def refunded(self):
        return sum(refund["amount"] for refund in self.refunds if refund["status"] != "failed")

    def _reversal(self, kind, amount, status):
        ids = {"id": _id(kind), "object": kind, "payment_intent": self.intent["id"]}
        return ids | {"amount": amount, "status": status}


class Stripe(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.payments, self.is_down = {}, False
        self.has_managed_payments = False  # A new account has them.
        self.too_small = "The total must add up to at least $0.50 usd"
        self.before_reply = lambda path: None
        self.settings = {
            "stripe_url": f"http://127.0.0.1:{self.server_port}",
            "stripe_key": KEY,
            "stripe_webhook_secret": WEBHOOK_SECRET,
            "stripe_currency": "USD",
            "stripe_credit_price": "0.01",
        }
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def buy(self, client, credits):
        """Start a top-up. The payment's `topup` is Pagemeter's answer."""
        topup = client.post("/topups", json={"credits": credits}).raise_for_status().json()
        payment = self.payments[topup["url"].rpartition("/")[2]]
        payment.topup = topup
        return payment

    def create(self, form, mode):
        payment = Payment(form, mode)
        if self.has_managed_payments and form.get("managed_payments[enabled]") != "false":
            return 400, _error(message="The product tax code is missing")
        if payment.session["amount_total"] < AMOUNT_MIN:
            return 400, _error(code="amount_too_small", message=self.too_small)
        self.payments[payment.session["id"]] = payment
        return 200, payment.session

    def read(self, path, query, mode):
        payments = {id: each for id, each in list(self.payments.items()) if each.mode == mode}
        if path.startswith("/v1/checkout/sessions/"):
            if not (payment := payments.get(path.rpartition("/")[2])):
                return 404, _error(code="resource_missing")
            expands = query.get("expand[0]") and payment.session["payment_intent"]
            return 200, payment.session | ({"payment_intent": payment.intent} if expands else {})
        items = [
            item
            for payment in payments.values()
            if payment.intent["id"] == query["payment_intent"]
            for item in {
                "/v1/checkout/sessions": [payment.session],
                "/v1/refunds": payment.refunds,
                "/v1/disputes": payment.disputes,
            }[path]
        ]
        if last := query.get("starting_after"):
            items = items[[item["id"] for item in items].index(last) + 1 :]
        page = {"data": items[:PAGE_SIZE], "has_more": len(items) > PAGE_SIZE}
        return 200, {"object": "list", "url": path, **page}

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._reply(lambda mode: self.server.create(form, mode))

    def do_GET(self):
        url = urlsplit(self.path)
        self._reply(lambda mode: self.server.read(url.path, dict(parse_qsl(url.query)), mode))

    def _reply(self, answer):
        if self.server.is_down or not (mode := MODES.get(self.headers["Authorization"])):
            message = f"No luck for '{KEY}',\nor {KEY[:8]}***{KEY[-4:]} here"
            status, body = 500, _error("api_error", code="no_luck", message=message)
        else:
            status, body = answer(mode)
        content = json.dumps(body).encode()
        self.server.before_reply(self.path)
        self.send_response(status)
        self.send_header("Content-Length", len(content))
        self.send_header("Stripe-Should-Retry", "false")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
