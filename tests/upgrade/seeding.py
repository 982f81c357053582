"""Uses a released version as its users did, and records what it answered.

To cover something new, store it in one of the STEPS. Adding its URL to `views` checks that it
looks the same after the upgrade. Anything else is a test in test_upgrade.py.
"""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx

from pagemeter.db.embedded import EmbeddedServer
from tests.fixtures.scans import encode
from tests.support.postgres import sql
from tests.support.servers import Server, Worker, eventually
from tests.support.upstream import Upstream
from tests.upgrade import samples
from tests.upgrade.release import run

CLIENT_OPTIONS = ("--mode=ocr", "--pages=1")


@dataclass
class Seed:
    """What the release left. `folder` holds data/, backup.sql, documents/ and texts/."""

    version: str
    program: list
    folder: Path
    api_keys: dict = field(default_factory=dict)
    requests: dict = field(default_factory=dict)
    """By idempotency key, all from the account acme."""
    answers: dict = field(default_factory=dict)
    """The JSON that each of those requests got."""
    settled: dict = field(default_factory=dict)
    """The charge's id, for each of those requests that has a result."""
    views: list = field(default_factory=list)
    """The name of an API key and a URL, for each GET that the upgrade must not change."""
    snapshot: dict = field(default_factory=dict)
    upload: bytes = b""
    signed_path: str = ""

    @property
    def is_first_release(self):
        return self.version == "0.1.0"

    def command(self, *args):
        return run(self.program, *args, data_dir=self.folder / "data")

    def send(self, server, key, sample, status=200):
        response = sample.send(server.client(self.api_keys["acme"]), key)
        assert response.status_code == status, response.text
        self.requests[key], self.answers[key] = sample, response.json()
        return response

    def read(self, server, key, sample):
        """Send a request that succeeds, and wait for its result."""
        is_job, acme = sample.route == "/jobs", server.client(self.api_keys["acme"])
        response = self.send(server, key, sample, 202 if is_job else 200)
        charge_id = self.settled[key] = response.headers["Pagemeter-Charge-Id"]
        self.views += [("acme", f"/charges/{charge_id}"), ("acme", f"/charges/{charge_id}/result")]
        if is_job:
            assert acme.ended(charge_id)["state"] == "settled"
            self.views.append(("acme", f"/jobs/{charge_id}"))

    def take_snapshot(self, server):
        clients = {name: server.client(key) for name, key in self.api_keys.items()}
        return {
            (name, url): clients[name].get(url).raise_for_status().json()
            for name, url in self.views
        }


def seed_with(version, program, folder):
    seed = Seed(version, program, folder)
    with Server(program, jobs=False, data_dir=folder / "data") as server:
        for step in STEPS:
            step(seed, server)
        seed.snapshot = seed.take_snapshot(server)
        seed.command("backup", folder / "backup.sql")
    return seed


def store_accounts(seed, server):
    seed.api_keys["admin"] = seed.command("key", "create", "--admin").strip()
    admin = server.client(seed.api_keys["admin"])

    def post(path, **body):
        return admin.post(f"/admin/accounts{path}", json=body or None).raise_for_status().json()

    accounts = {
        "acme": {},
        "ACME" if seed.is_first_release else "other": {},  # Names could differ only by case.
        "client": {},
        "discounted": {"price_per_page": "2.25", "concurrency": 3},
        # Nothing happens to this account, so its webhook is never called.
        "idle": {"webhook_url": f"{server.url}/hook", "low_balance": "40"},
    }
    today = datetime.now(UTC).date()
    period = f"since={today}&until={today + timedelta(days=2)}"
    for name, settings in accounts.items():
        seed.api_keys[name] = post("", name=name, credits="1000", **settings)["api_key"]
        seed.views += [(name, url) for url in ("/balance", "/ledger", f"/usage?{period}")]
        seed.views.append(("admin", f"/admin/accounts/{name}"))
    seed.views += [("admin", "/admin/keys"), ("admin", f"/admin/refunds?{period}")]

    post("/acme/credits", amount="250", reference="invoice-17")
    post("/acme/credits", amount="-0.5", kind="adjustment")
    revoked = post("/acme/keys")
    admin.delete(f"/admin/keys/{revoked['id']}").raise_for_status()
    seed.api_keys["revoked"] = revoked["api_key"]
    if not seed.is_first_release:
        limits = {"budget": "10", "expires_at": "2900-01-01"}
        seed.api_keys["limited"] = post("/acme/keys", **limits)["api_key"]


def store_file_and_results(seed, server):
    acme, seed.upload = server.client(seed.api_keys["acme"]), samples.digital(2)
    uploaded = acme.post("/v1/files", files={"file": ("a.pdf", seed.upload)})
    file_id = uploaded.raise_for_status().json()["id"]
    signed_url = acme.get(f"/v1/files/{file_id}/url").json()["url"]
    seed.signed_path = httpx.URL(signed_url).raw_path.decode()
    seed.views += [("acme", "/v1/files"), ("acme", f"/v1/files/{file_id}")]

    for key, sample in samples.reads(file_id).items():
        seed.read(server, key, sample)


def store_results_with_extras(seed, server):
    if not seed.is_first_release:
        with Worker(seed.program, **server.settings):
            for key, sample in samples.reads_with_extras().items():
                seed.read(server, key, sample)


def store_remote_results(seed, server):
    with Upstream() as upstream:
        upstream.will(samples.remote_answer())
        remote = {"provider": "mistral", "provider_url": upstream.url}
        with Server(seed.program, **server.settings, **remote) as reseller:
            for key, sample in samples.remote_reads().items():
                seed.read(reseller, key, sample)


def store_refund(seed, server):
    false_count = samples.Sample("/ocr", samples.scan(3, count=2))
    problem = seed.send(server, "refunded", false_count, status=422).json()
    assert problem["refunded"]
    seed.views.append(("acme", f"/charges/{problem['charge_id']}"))


def store_client_folder(seed, server):
    documents, key = seed.folder / "documents", seed.api_keys["client"]
    documents.mkdir()
    for name in ("kept", "deleted"):
        (documents / f"{name}.png").write_bytes(encode(samples.image(f"Result {name}")))
    options = [f"--out={seed.folder / 'texts'}", "--format=json", *CLIENT_OPTIONS]
    run(seed.program, "ocr", documents, *options, url=server.url, api_key=key)
    # The server cannot replay this one, so only the folder's record prevents a second charge.
    charge_id = json.loads((seed.folder / "texts/deleted.png.json").read_text())["id"]
    server.client(key).delete(f"/charges/{charge_id}/result").raise_for_status()


def store_jobs(seed, server):
    acme, jobs = server.client(seed.api_keys["acme"]), samples.jobs(not seed.is_first_release)

    def submit(key):
        return seed.send(server, key, jobs.pop(key), status=202).json()["id"]

    with EmbeddedServer(seed.folder / "data").joined() as postgres:
        # Postponing the second batch makes the worker stop at a known point.
        half_read = [submit("half-read"), submit("half-read-handbook")]
        second_batch = "convert_from(payload, 'UTF8')::jsonb ->> 'position' = '1'"
        sql(postgres.dsn, f"UPDATE pgqueuer SET execute_after = '2999-01-01' WHERE {second_batch}")
        with Worker(seed.program, **server.settings) as worker:
            worker.ready()
            seed.read(server, "settled", jobs.pop("settled"))
            eventually(lambda: all(acme.job(job_id)["pages_done"] == 5 for job_id in half_read))
        sql(postgres.dsn, "UPDATE pgqueuer SET execute_after = now()")
    assert not any(acme.job(job_id)["closed_at"] for job_id in half_read)

    for key in list(jobs):
        assert acme.job(submit(key))["state"] == "queued"


STEPS = (
    store_accounts,
    store_file_and_results,
    store_results_with_extras,
    store_remote_results,
    store_refund,
    store_client_folder,
    store_jobs,
)
