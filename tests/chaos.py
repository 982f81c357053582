"""Kill loaded servers, a worker and Postgres, then check the ledger against what clients saw.

python -m tests.chaos [--requests 5000] [--kills 30] [--seed 1]
"""

import argparse
import base64
import json
import random
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count, cycle
from pathlib import Path

import httpx

from pagemeter.accounts import accounts, keys
from pagemeter.billing import ledger
from pagemeter.datamodel.packing import PackedPage, unpack_document
from pagemeter.db.embedded import EmbeddedServer
from pagemeter.errors import Problem
from tests.fixtures.pdf import build_pdf
from tests.support import chat, neighbours
from tests.support.buyer import Buyer
from tests.support.postgres import crash, sql
from tests.support.scripted import scripted
from tests.support.servers import (
    DETECT_RETRIES,
    PAGEMETER,
    Client,
    Server,
    Worker,
    eventually,
    in_transaction,
    pagemeter,
)
from tests.support.stripe import Stripe
from tests.support.upstream import Upstream

PRICE_MILLICREDITS, MODEL_PRICE_MILLICREDITS, GRANT_CREDITS = 6500, 20_000, 100_000_000
MODEL, EXTRACTION_PRICE_MILLICREDITS = "strong", 3500
SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}}}
# Each account's key has one. The last is soon used up, and then only refunds make room in it.
BUDGETS = (GRANT_CREDITS, GRANT_CREDITS, GRANT_CREDITS, 500)
CLIENTS, ACCOUNTS = 24, len(BUDGETS)
# Trials are small and brief, so that charges span several and refunds find them expired.
TRIAL_CREDITS, TRIAL_SECONDS = 20, 1
TIMEOUT_SECONDS = 30
# A client that has had no final answer for this long fails the run, which would otherwise hang.
PATIENCE_SECONDS = 300
# A neighbour rests this many times as long as its visit took, which leaves the CPU to the clients.
NEIGHBOUR_REST = 2


@dataclass
class Request:
    """One document that a client wants read. Its text is its name, which ties it to its charge."""

    name: str
    account: int
    pages: int
    unread: list
    helped: list | None
    """The pages that its model helps to read. None if it names no model."""
    extraction: str | None
    """Whether the model finds its name, misses it or fails. None if it sends no schema."""
    route: str
    body: dict = field(repr=False)
    keyed: bool
    retries: bool
    mishap: str | None
    """What the client does to its first attempt, or to its job."""
    answers: list = field(default_factory=list)
    """Each a status and a body, or None for no response."""
    cancellation: tuple | None = None

    @classmethod
    def draw(cls, seed, number):
        rng = random.Random(f"{seed} {number}")
        route = rng.choice(["/ocr"] * 7 + ["/v1/ocr"] * 2 + ["/jobs"])
        extraction = rng.choice([None] * 16 + ["finds", "finds", "misses", "fails"])
        name = f"request-{number}-{extraction}"
        pages = rng.randint(1, 12 if route == "/jobs" else 4)
        fault = rng.choice([{}] * 8 + [{"numbers": []}, {"fail": "provider_failed"}])
        pdf = build_pdf(pages + (rng.random() < 0.05), count=pages)
        # Page 1 is always read, since its text names the request.
        unread = [number for number in range(2, pages + 1, 2) if rng.random() < 0.3]
        helped = [number for number in range(1, pages + 1) if rng.random() < 0.5]
        helped = helped if rng.random() < 0.3 else None
        script = {"text": name, "unread": unread, "helped": helped or [], **fault}
        document = scripted(pdf, seconds=rng.random() * 0.2, **script)
        model = {} if helped is None else {"model": MODEL}
        body = {"content": document, "params": model}
        if extraction:
            body = {"files": {"file": document, "schema": json.dumps(SCHEMA)}, "params": model}
        if route == "/v1/ocr":
            url = f"data:application/pdf;base64,{base64.b64encode(document).decode()}"
            source = {"type": "document_url", "document_url": url}
            body = {"json": {"model": "m", "document": source} | model}
            if extraction:
                body["json"]["document_annotation_format"] = {"json_schema": {"schema": SCHEMA}}
        mishap = rng.choice([None] * 8 + ["hang up", "cut"] + ["cancel"] * 2 * (route == "/jobs"))
        keyed = rng.random() < 0.4
        retries = keyed or rng.random() < 0.8
        account = rng.randrange(ACCOUNTS)
        return cls(
            name, account, pages, unread, helped, extraction, route, body, keyed, retries, mishap
        )

    @property
    def lines(self):
        """By item, the pages and the millicredits that it should pay if it settles."""
        read = self.pages - len(self.unread)
        lines = {"ocr": (read, read * PRICE_MILLICREDITS)}
        if self.helped is not None:
            helped = len(set(self.helped) - set(self.unread))
            lines["model"] = helped, helped * MODEL_PRICE_MILLICREDITS
        if self.extraction:
            extracted = read * (self.extraction == "finds")
            lines["extraction"] = extracted, extracted * EXTRACTION_PRICE_MILLICREDITS
        return lines


def answer_schema(body):
    name = body["messages"][1]["content"].split()[0]
    if name.endswith("fails"):
        return chat.says("", refusal="No.")
    return chat.says(json.dumps({"name": name if name.endswith("finds") else "invented"}))


def capped_key(admin, account, budget):
    made = admin.post(f"/admin/accounts/{account.name}/keys", json={"budget": budget})
    return made.raise_for_status().json()


class Chaos:
    def __init__(self, stack, seed, visits):
        self.seed, self.rng = seed, random.Random(seed)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.postgres = stack.enter_context(EmbeddedServer(folder).joined())
        self.settings = {"database_url": self.postgres.dsn, "lease_seconds": 2, **DETECT_RETRIES}
        # Past an allowance a client would wait for up to an hour, and a neighbour would do no harm.
        for allowance in ("wasted_pages", "wasted_cpu_seconds", "wasted_model_tokens"):
            self.settings[f"max_{allowance}"] = 10**9
        self.settings["max_free_cpu_seconds"] = 10**9
        stripe = stack.enter_context(Stripe())
        self.settings |= stripe.settings
        # The script says which pages were helped, so the model is called only for schemas.
        upstream = stack.enter_context(Upstream())
        upstream.will(answer_schema)
        model = chat.entry(upstream.url, context_tokens=8192)
        self.settings["extraction_model"] = MODEL
        self.settings["models_file"] = chat.models_file(folder, **{MODEL: model})
        self.servers = [Server(**self.settings), Server(**self.settings)]
        self.worker = Worker(**self.settings)
        stack.callback(self.stop_processes)
        if visits:
            self.real_server = stack.enter_context(Server(PAGEMETER, jobs=False, **self.settings))
        self.urls = [server.url for server in self.servers]
        new_account = self.servers[0].account
        self.accounts = [new_account(GRANT_CREDITS, concurrency=CLIENTS) for _ in range(ACCOUNTS)]
        admin = self.servers[0].admin()
        self.keys = [capped_key(admin, *pair) for pair in zip(self.accounts, BUDGETS, strict=True)]
        self.buyer = Buyer(stripe, new_account(0), self.urls, seed)
        self.neighbours = {visit: new_account(GRANT_CREDITS) for visit in visits}
        # One for each thread, since the cost of httpx's pool grows with the square of its size.
        self.clients = [stack.enter_context(Client("", None)) for _ in range(CLIENTS)]
        self.requests, self.kills, self.visits, self.replays = [], Counter(), Counter(), []
        self.done = threading.Event()

    def stop_processes(self):
        with ExitStack() as stack:
            for process in (*self.servers, self.worker):
                stack.push(process)

    def replace(self, victim):
        """Kill a process, delete its logs, and start another."""
        victim.process.kill()
        victim.__exit__()
        return type(victim)(**self.settings)

    def kill_processes(self, kills, requests):
        """The kills are spread evenly over the requests."""
        started = time.monotonic()
        for number in range(1, kills + 1):
            while not self.done.wait(self.rng.uniform(0.2, 1)):
                if len(self.requests) >= requests * number / (kills + 1):
                    break
            if self.done.is_set():
                return
            victim = self.rng.randrange(len(self.servers))
            self.urls[victim] = self.urls[victim - 1]  # Another program may take the freed port.
            self.servers[victim] = self.replace(self.servers[victim])
            self.urls[victim] = self.servers[victim].url
            self.kills["server"] += 1
            if number % 2 == 0:
                self.worker = self.replace(self.worker)
                self.kills["worker"] += 1
            if number % 4 == 1:
                crash(self.postgres)
                time.sleep(self.rng.uniform(0, 1))
                self.postgres.ensure_running()
                self.kills["postgres"] += 1
                self.audit()
            progress = f"{len(self.requests):,} requests, {number} kills"
            print(f"{time.monotonic() - started:6.0f} s: {progress}", file=sys.stderr)
        while len(self.requests) < requests and not self.done.wait(0.1):
            pass

    def send_neighbours(self, visits):
        """Each visits in turn until the end, and at least once."""
        for number, visit in enumerate(cycle(visits)):
            if self.done.is_set() and number >= len(visits):
                return
            urls = [self.real_server.url] if visit in neighbours.ON_REAL_SERVER else self.urls
            started = time.monotonic()
            client = Client(random.choice(urls), self.neighbours[visit].key)
            with client, suppress(*neighbours.CONNECTION_LOST):
                visit(client)
            self.visits[visit.__name__] += 1
            self.done.wait(NEIGHBOUR_REST * (time.monotonic() - started))

    def grant_trials(self):
        async def grant(tx, name):
            expires_at = datetime.now(UTC) + timedelta(seconds=TRIAL_SECONDS)
            trial = ledger.Credit(
                amount=TRIAL_CREDITS, category="promotional", expires_at=expires_at
            )
            await ledger.post(tx, (await accounts.get(tx, name)).id, trial)

        for account in cycle(self.accounts):
            if self.done.wait(TRIAL_SECONDS / ACCOUNTS):
                return
            with suppress(Problem):  # Postgres is down, or the trial ended before it was posted.
                in_transaction(self.postgres.dsn, partial(grant, name=account.name))

    def send_requests(self, http, numbers):
        while not self.done.is_set():
            request = Request.draw(self.seed, next(numbers))
            self.requests.append(request)
            deadline = time.monotonic() + PATIENCE_SECONDS
            answer = self.attempt(http, request, deadline, request.mishap)
            while request.retries and (answer is None or answer[0] in (408, 409, 429, 503)):
                time.sleep(0.25 if answer else 0)
                answer = self.attempt(http, request, deadline)
            if request.mishap == "cancel" and answer and answer[0] == 202:
                time.sleep(random.uniform(0, 0.3))
                path = f"/jobs/{answer[1]['id']}"
                request.cancellation = self.send(http, request, "DELETE", path, deadline)
            request.body = {}

    def attempt(self, http, request, deadline, mishap=None):
        answer = self.send(http, request, "POST", request.route, deadline, mishap, **request.body)
        request.answers.append(answer)
        return answer

    def send(self, http, request, method, path, deadline, mishap=None, **options):
        headers = {"Authorization": f"Bearer {self.keys[request.account]['api_key']}"}
        headers |= {"Idempotency-Key": request.name} if request.keyed else {}
        options |= {"headers": headers, "timeout": 0.1 if mishap == "hang up" else TIMEOUT_SECONDS}
        while True:
            assert time.monotonic() < deadline, f"{request} never got a final answer"
            try:
                with http.stream(method, random.choice(self.urls) + path, **options) as got:
                    if mishap == "cut":
                        return None
                    got.read()
            except httpx.ConnectError:
                time.sleep(0.01)  # Nothing was sent.
            except httpx.TransportError:
                return None
            else:
                if "Idempotent-Replayed" in got.headers:
                    self.replays.append("with a key" if request.keyed else "with no key")
                return got.status_code, got.json()

    def audit(self):
        audit = pagemeter("audit", database_url=self.postgres.dsn)
        assert audit.returncode == 0, audit.stdout + audit.stderr

    def spent_millicredits(self, account):
        query = """SELECT sum(amount_millicredits) - balance_millicredits
            FROM accounts a JOIN ledger_entries ON account_id = a.id
            WHERE name = $1 AND kind IN ('grant', 'expiry') GROUP BY a.id"""
        return sql(self.postgres.dsn, query, account.name)[0][0]

    def check(self):
        dsn = self.postgres.dsn
        eventually(lambda: not sql(dsn, "SELECT 1 FROM charges WHERE state = 'open'"), 300)
        names = [account.name for account in self.accounts]
        charges = {str(row["id"]): row for row in sql(dsn, _CHARGES, names)}
        paid = defaultdict(list)
        for charge_id, charge in charges.items():
            if (name := check_result(charge)) is not None:
                paid[name].append(charge_id)

        spent, counts = Counter(), Counter()
        for request in self.requests:
            bought = paid.pop(request.name, [])
            counts[check_request(request, bought, charges)] += 1
            spent[request.account] += len(bought) * sum(due for _, due in request.lines.values())
        assert not paid, "these were paid for, but never asked for"
        for number, account in enumerate(self.accounts):
            assert self.spent_millicredits(account) == spent[number]
            key = in_transaction(dsn, partial(keys.get, id_or_key=self.keys[number]["id"]))
            assert key.spent == spent[number] <= key.budget
        for visit, account in self.neighbours.items():
            price = neighbours.PAGES_BOUGHT_MAX.get(visit, 0) * PRICE_MILLICREDITS
            assert self.spent_millicredits(account) in (0, price), visit.__name__
        self.buyer.check(dsn)
        self.audit()
        refunds = Counter(charge["reason"] for charge in charges.values() if charge["reason"])
        refunds.update(filter(None, (charge["partial_reason"] for charge in charges.values())))
        return {
            "kills": self.kills,
            "neighbours": self.visits,
            "requests": counts,
            "replays": Counter(self.replays),
            "refunds": refunds,
            "entries": Counter(kind for (kind,) in sql(dsn, "SELECT kind FROM ledger_entries")),
            "Stripe's events": Counter(accepted=self.buyer.delivered),
        }


def check_request(request, bought, charges):
    assert len(bought) <= 1, f"{request} was paid for twice"
    assert all(charges[id]["unread_pages"] == request.unread for id in bought), request
    for charge in map(charges.get, bought):
        root = unpack_document(charge["root"])
        stored, entries = root.lines, json.loads(bytes(root.extracted) or "[]")
        found = [entry["values"]["name"] for entry in entries]
        assert found == [request.name] * (request.extraction == "finds"), request
        assert {line.item: (line.pages, line.credits) for line in stored} == request.lines, request
        assert charge["used_pages"] == [line.pages for line in stored], request
    for status, body in filter(None, request.answers):
        assert status != 500, request
        assert status != 409 or (request.keyed and request.route == "/ocr"), request
        if body.get("refunded"):
            assert charges[body["charge_id"]]["reason"] == body["code"], request
    status, body = request.answers[-1] or (None, {})
    if status == 200:
        id_field, text_field = (
            ("id", "text") if request.route == "/ocr" else ("charge_id", "markdown")
        )
        assert bought == [body[id_field]], request
        numbers = range(1, request.pages + 1)
        texts = ["[illegible]" if n in request.unread else request.name for n in numbers]
        assert [page[text_field] for page in body["pages"]] == texts, request
        return "delivered"
    if status == 202:
        job = charges[body["id"]]
        assert bought == [body["id"]] * (job["state"] == "settled"), request
        assert job["page_count"] == request.pages, request
        # A job is never swept, and what a cancel says of it stays true.
        assert job["reason"] != "abandoned", request
        if request.cancellation and request.cancellation[0] in (200, 409):
            assert bool(bought) == (request.cancellation[0] == 409), request
        return f"jobs {job['state']}"
    if bought:
        assert status is None or body.get("refunded") is False, f"{request} was told otherwise"
        return "settled with no response, and its result kept"
    return "past the key's budget" if status == 402 else "free"


_CHARGES = """
    SELECT id, state, reason, unread_pages, page_count, body AS root,
           ARRAY(SELECT used_pages FROM charge_lines WHERE charge_id = id ORDER BY item DESC)
               AS used_pages,
           (SELECT e.reason FROM ledger_entries e WHERE e.charge_id = charges.id
               AND kind = 'refund' AND state = 'settled') AS partial_reason,
           ARRAY(SELECT body FROM result_pages WHERE charge_id = id ORDER BY number) AS bodies
    FROM charges LEFT JOIN results ON charge_id = id
    WHERE account_id IN (SELECT id FROM accounts WHERE name = ANY($1))"""


def check_result(charge):
    """Only a settled charge has a result, and that is whole. Return its request's name."""
    pages = [PackedPage(*each).unpack() for each in enumerate(charge["bodies"], 1)]
    if charge["state"] != "settled":
        assert (charge["root"], pages) == (None, []), charge
        return None
    assert unpack_document(charge["root"]).page_count == charge["page_count"], charge
    assert [page.number for page in pages] == list(range(1, charge["page_count"] + 1)), charge
    assert [page.number for page in pages if not page.is_charged] == charge["unread_pages"], charge
    return pages[0].text


def run(requests, kills, seed, visits=neighbours.ALL):
    with ExitStack() as stack:
        chaos, numbers = Chaos(stack, seed, visits), count()
        with ThreadPoolExecutor(CLIENTS + 5) as threads:
            futures = [threads.submit(chaos.send_requests, http, numbers) for http in chaos.clients]
            futures += [
                threads.submit(chaos.send_neighbours, visits[n::2]) for n in (0, 1) if visits
            ]
            futures.append(threads.submit(chaos.grant_trials))
            futures.append(threads.submit(chaos.buyer.run, chaos.done))
            killer = threads.submit(chaos.kill_processes, kills, requests)
            try:  # Only the killer ends by itself. Any other thread that ends has failed.
                wait([killer, *futures], return_when=FIRST_COMPLETED)
            finally:
                chaos.done.set()
        for future in (killer, *futures):
            future.result()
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
