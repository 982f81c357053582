"""Kill loaded servers, a worker and Postgres, then check the ledger against what clients saw.

python -m tests.chaos [--requests 5000] [--kills 30] [--seed 1]
"""

import argparse
import random
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import httpx

from pagemeter.db.embedded import EmbeddedServer
from tests.fixtures.pdf import build_pdf
from tests.support.postgres import crash, sql
from tests.support.scripted import scripted
from tests.support.servers import Client, Server, Worker, eventually, pagemeter

PRICE_MILLICREDITS, GRANT_CREDITS = 6500, 1_000_000


@dataclass
class Request:
    """One document that a client wants read. Its text is its name, which ties it to its charge."""

    name: str
    account: int
    pages: int
    unread: list
    keyed: bool
    document: bytes
    timeout: float
    route: str
    cancels: bool
    answers: list = field(
        default_factory=list
    )  # Each a status and a body, or None for no response.
    cancellation: tuple | None = None

    @classmethod
    def draw(cls, seed, number):
        rng = random.Random(f"{seed} {number}")
        is_job = rng.random() < 0.1
        name, pages = f"request-{number}", rng.randint(1, 12 if is_job else 4)
        fault = rng.choice([{}] * 8 + [{"numbers": []}, {"fail": "provider_failed"}])
        pdf = build_pdf(pages + (rng.random() < 0.05), count=pages)
        # Page 1 is always read, since its text names the request.
        unread = [number for number in range(2, pages + 1, 2) if rng.random() < 0.3]
        document = scripted(pdf, text=name, unread=unread, seconds=rng.random() * 0.2, **fault)
        timeout = rng.choice([30] * 9 + [0.1])
        route, cancels = ("/jobs", rng.random() < 0.2) if is_job else ("/ocr", False)
        account, keyed = rng.randrange(4), rng.random() < 0.5
        return cls(name, account, pages, unread, keyed, document, timeout, route, cancels)


class Chaos:
    def __init__(self, stack, seed):
        self.stack, self.seed, self.rng = stack, seed, random.Random(seed)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = stack.enter_context(EmbeddedServer(folder).joined())
        self.settings = {"database_url": self.postgres.dsn, "lease_seconds": 2}
        self.settings["max_wasted_pages"] = self.settings["max_wasted_cpu_seconds"] = 10**9
        self.servers = [self.start_server(), self.start_server()]
        self.worker = stack.enter_context(Worker(**self.settings))
        self.accounts = [self.servers[0].account(GRANT_CREDITS, concurrency=16) for _ in range(4)]
        self.urls = [server.url for server in self.servers]
        self.http = stack.enter_context(Client("", None))
        self.requests, self.kills, self.kills_done = [], Counter(), threading.Event()

    def start_server(self):
        return self.stack.enter_context(Server(**self.settings))

    def kill_processes(self, kills):
        while self.kills["server"] < kills:
            time.sleep(self.rng.uniform(0.2, 1))
            victim = self.rng.randrange(len(self.servers))
            self.servers[victim].process.kill()
            self.servers[victim] = self.start_server()
            self.urls[victim] = self.servers[victim].url
            self.kills["server"] += 1
            if self.kills["server"] % 2 == 0:
                self.worker.process.kill()
                self.worker = self.stack.enter_context(Worker(**self.settings))
                self.kills["worker"] += 1
            if self.kills["server"] % 4 == 1:
                crash(self.postgres)
                time.sleep(self.rng.uniform(0, 1))
                self.postgres.ensure_running()
                self.kills["postgres"] += 1
                assert pagemeter("audit", database_url=self.postgres.dsn).returncode == 0

    def send_requests(self, numbers, at_least):
        while (number := next(numbers)) < at_least or not self.kills_done.is_set():
            request = Request.draw(self.seed, number)
            self.requests.append(request)
            answer = self.attempt(request, request.timeout)
            # Only a client with a key can safely retry, and it does until it has a final response.
            while request.keyed and (answer is None or answer[0] in (409, 429, 503)):
                time.sleep(0.1)
                answer = self.attempt(request, 30)
            if request.cancels and answer and answer[0] == 202:
                time.sleep(random.uniform(0, 0.3))
                request.cancellation = self.send(request, "DELETE", f"/jobs/{answer[1]['id']}")

    def attempt(self, request, timeout):
        answer = self.send(
            request, "POST", request.route, content=request.document, timeout=timeout
        )
        request.answers.append(answer)
        return answer

    def send(self, request, method, path, **options):
        headers = {"Authorization": f"Bearer {self.accounts[request.account].key}"}
        headers |= {"Idempotency-Key": request.name} if request.keyed else {}
        while True:
            try:
                url = random.choice(self.urls) + path
                got = self.http.request(method, url, headers=headers, **options)
            except httpx.ConnectError:
                continue  # Nothing was sent.
            except httpx.TransportError:
                return None
            return got.status_code, got.json()

    def check(self):
        dsn = self.postgres.dsn
        eventually(lambda: not sql(dsn, "SELECT 1 FROM charges WHERE state = 'open'"), 180)
        charges = {str(row["id"]): row for row in sql(dsn, _CHARGES)}
        paid = defaultdict(list)
        for charge_id, charge in charges.items():
            assert (charge["state"] == "settled") == (charge["request"] is not None), charge
            if charge["request"]:
                paid[charge["request"]].append(charge_id)

        spent, counts = Counter(), Counter()
        for request in self.requests:
            bought = paid.pop(request.name, [])
            counts[self.check_request(request, bought, charges)] += 1
            paid_pages = len(bought) * (request.pages - len(request.unread))
            spent[request.account] += paid_pages * PRICE_MILLICREDITS
        assert not paid, "these were paid for, but never asked for"
        for number, account in enumerate(self.accounts):
            query = "SELECT balance_millicredits FROM accounts WHERE name = $1"
            assert sql(dsn, query, account.name)[0][0] == GRANT_CREDITS * 1000 - spent[number]
        audit = pagemeter("audit", database_url=dsn)
        assert audit.returncode == 0, audit.stdout
        refunds = Counter(charge["reason"] for charge in charges.values() if charge["reason"])
        refunds["unread_pages"] = sum(bool(charge["unread_pages"]) for charge in charges.values())
        return {"kills": self.kills, "requests": counts, "refunds": refunds}

    @staticmethod
    def check_request(request, bought, charges):
        assert len(bought) <= 1, f"{request} was paid for twice"
        assert all(charges[id]["unread_pages"] == request.unread for id in bought), request
        for status, body in filter(None, request.answers):
            assert status != 500, request
            if body.get("refunded"):
                assert charges[body["charge_id"]]["reason"] == body["code"], request
        status, body = request.answers[-1] or (None, {})
        if status == 200:
            assert bought == [body["id"]], request
            numbers = range(1, request.pages + 1)
            texts = ["[illegible]" if n in request.unread else request.name for n in numbers]
            assert [page["text"] for page in body["pages"]] == texts, request
            return "delivered"
        if status == 202:
            job = charges[body["id"]]
            assert bought == [body["id"]] * (job["state"] == "settled"), request
            assert job["pages"] in (None, request.pages), request
            # A job is never swept, and what a cancel says of it stays true.
            assert job["reason"] != "abandoned", request
            if request.cancellation and request.cancellation[0] in (200, 409):
                assert bool(bought) == (request.cancellation[0] == 409), request
            return f"jobs {job['state']}"
        if bought:
            assert status is None or body.get("refunded") is False, f"{request} was told otherwise"
            return "settled with no response, and its result kept"
        return "free"


_CHARGES = """
    SELECT id, state, reason, unread_pages, result #>> '{pages,0,text}' AS request,
           json_array_length(result -> 'pages') AS pages
    FROM charges LEFT JOIN results ON charge_id = id,
         CAST(convert_from(body, 'UTF8') AS json) AS result"""


def run(requests, kills, seed):
    with ExitStack() as stack:
        chaos, numbers = Chaos(stack, seed), count()
        with ThreadPoolExecutor(16) as clients:
            futures = [clients.submit(chaos.send_requests, numbers, requests) for _ in range(16)]
            try:
                chaos.kill_processes(kills)
            finally:
                chaos.kills_done.set()
        for client in futures:
            client.result()
        return chaos.check()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"requests": 5000, "kills": 30, "seed": 1}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    for title, counts in run(**vars(parser.parse_args())).items():
        print(
            f"{title}: {counts.total()}", *(f"{n:8} {what}" for what, n in counts.items()), sep="\n"
        )
    print("What the clients saw matches the ledger, and the audit passes.")
