"""Real Pagemeter processes on real sockets."""

import asyncio
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx

from pagemeter.accounts import keys
from pagemeter.billing import onboarding
from pagemeter.db import Database

ROOT = Path(__file__).parents[2]
PAGEMETER = [sys.executable, "-m", "pagemeter"]
SCRIPTED = [sys.executable, "-m", "tests.support.scripted"]
DETECT_RETRIES = {"replay_minutes": ""}  # An empty setting counts as unset.


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PAGEMETER_")}
    return inherited | {f"PAGEMETER_{name.upper()}": str(value) for name, value in settings.items()}


def pagemeter(*args, cwd=None, **settings):
    """Run the command to its end."""
    command = [*PAGEMETER, *map(str, args)]
    env = environment(**settings)
    return subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True, timeout=120)


def eventually(condition, seconds=30, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(pause)
    return outcome


def in_transaction(dsn, work):
    async def run():
        database = Database(dsn)
        try:
            async with database.transaction() as tx:
                return await work(tx)
        finally:
            await database.engine.dispose()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, run()).result()


class Process:
    """A long-running command, with its output kept."""

    def __init__(self, command, cwd=ROOT, **settings):
        self.settings = settings
        self._folder = tempfile.TemporaryDirectory()
        self._out, self._err = (Path(self._folder.name, name) for name in ("out", "err"))
        with self._out.open("w") as out, self._err.open("w") as err:
            self.process = subprocess.Popen(
                command,
                env=environment(**settings),
                cwd=cwd,
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    @property
    def printed(self):
        return self._out.read_text()

    @property
    def logged(self):
        return self._err.read_text()

    def events(self, **fields):
        events = map(json.loads, self.logged.rpartition("\n")[0].splitlines())
        return [event for event in events if fields.items() <= event.items()]

    def wait_for(self, pattern):
        def found():
            assert self.process.poll() is None, self.logged
            return re.search(pattern, self.printed)

        return eventually(found, seconds=90)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()
            self._folder.cleanup()


class Server(Process):
    """`pagemeter serve`, with the scripted provider unless another program is given.

    Tests and benchmarks send one document many times and mean each as a purchase, so a repeat with
    no key is not taken for a retry. Pass `**DETECT_RETRIES` for the product's default.
    """

    def __init__(self, program=SCRIPTED, port=0, workers=1, jobs=True, **settings):
        options = [f"--port={port}", f"--workers={workers}", "--jobs" if jobs else "--no-jobs"]
        super().__init__([*program, "serve", *options], **{"replay_minutes": 0} | settings)
        self._clients = []

    @property
    def url(self):
        return self.wait_for(r"ready at (\S+)\n")[1]

    def __enter__(self):
        try:
            assert self.url
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for client in self._clients:
            client.close()
        super().__exit__()

    def client(self, key=None):
        client = Client(self.url, key)
        self._clients.append(client)
        return client

    def account(self, credits="1000", **settings):
        """A client for a new account."""
        new = onboarding.NewAccount(name=f"a{secrets.token_hex(6)}", credits=credits, **settings)
        opened = in_transaction(
            self.settings["database_url"], lambda tx: onboarding.open_account(tx, new)
        )
        client = self.client(opened.api_key)
        client.name = opened.name
        return client

    def key_from(self, maker, path="/keys", **settings):
        """A client for a key that `maker` makes."""
        made = maker.post(path, json=settings)
        assert made.status_code == 201, made.text
        return self.client(made.json()["api_key"])

    def admin(self):
        key = in_transaction(self.settings["database_url"], lambda tx: keys.create(tx, None))
        return self.client(key.api_key)


class Worker(Process):
    def __init__(self, program=SCRIPTED, **settings):
        super().__init__([*program, "worker", "--workers=1"], **settings)

    def ready(self):
        return self.wait_for("ready for jobs")


class Client(httpx.Client):
    def __init__(self, url, key):
        self.key, self.id = key, key and key[:13]
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)

    def ocr(self, document, headers=None, **params):
        return self.post("/ocr", content=document, headers=headers, params=params)

    def submit(self, document, headers=None, **params):
        """Make a job, and give its id."""
        answer = self.post("/jobs", content=document, headers=headers, params=params)
        assert answer.status_code == 202, answer.text
        return answer.json()["id"]

    def job(self, job_id, **params):
        return self.get(f"/jobs/{job_id}", params=params).raise_for_status().json()

    def ended(self, job_id, seconds=60):
        eventually(lambda: self.job(job_id)["closed_at"], seconds)
        return self.job(job_id)

    def balance(self):
        return self.get("/balance").raise_for_status().json()["balance"]

    def metric(self, name):
        """The value of a metric with no labels. It needs an admin key."""
        text = self.get("/metrics").raise_for_status().text
        return float(re.search(rf"^pagemeter_{name} (\S+)", text, re.MULTILINE)[1])

    def entries(self, **params):
        return self.get("/ledger", params=params).raise_for_status().json()["entries"]

    def movements(self):
        """What the ledger shows after the opening grant, oldest first."""
        entries = [e for e in reversed(self.entries(limit=1000)) if e["kind"] != "grant"]
        return [(e["kind"], e["amount"], e["reason"]) for e in entries]

    def charged(self, count=1):
        """Wait until this many charges are made, and give the newest one's id."""
        eventually(lambda: len(self.entries(kind="charge")) >= count)
        return self.entries(kind="charge")[0]["charge_id"]


def problem(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]
