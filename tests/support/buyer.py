"""For the chaos test: a customer whose payments are reported twice each, and out of order."""

import random
import time
from contextlib import suppress

import httpx

from tests.support.postgres import sql
from tests.support.servers import Client, eventually
from tests.support.stripe import deliver

CREDITS = AMOUNT = 1000  # The stand-in's settings make a credit cost one cent.
REST_SECONDS = 0.5


class Buyer:
    def __init__(self, stripe, account, urls, seed):
        self.stripe, self.account, self.urls = stripe, account, urls
        self.rng = random.Random(seed)
        self.payments, self.undelivered, self.delivered = [], [], 0

    def run(self, done):
        """Buys until the end, and at least once. Some events wait for later rounds."""
        with Client("", None) as self.http:
            while not (done.is_set() and self.payments):
                with suppress(httpx.HTTPError):
                    self.buy()
                self.deliver_some(0.7)
                time.sleep(REST_SECONDS)
            eventually(lambda: self.deliver_some(1) or not self.undelivered, 300)

    def buy(self):
        with Client(self.rng.choice(self.urls), self.account.key) as client:
            payment = self.stripe.buy(client, CREDITS)
        self.payments.append(payment)
        events = [payment.complete()]
        events += [payment.refund(self.rng.randint(1, 400)) for _ in range(self.rng.randint(0, 2))]
        if payment.refunds and self.rng.random() < 0.3:
            events.append(payment.fail_refund())
        self.undelivered += events * 2

    def deliver_some(self, share):
        """As Stripe does, it keeps an event until a server has accepted it."""
        self.rng.shuffle(self.undelivered)
        self.undelivered = [
            event for event in self.undelivered if self.rng.random() > share or not self.send(event)
        ]

    def send(self, event):
        try:
            status = deliver(self.http, event, self.rng.choice(self.urls)).status_code
        except httpx.TransportError:
            return False
        assert status in (204, 503), status
        self.delivered += status == 204
        return status == 204

    def check(self, dsn):
        query = "SELECT balance_millicredits FROM accounts WHERE name = $1"
        kept = sum(AMOUNT - payment.refunded for payment in self.payments)
        assert sql(dsn, query, self.account.name)[0][0] == kept * 1000
