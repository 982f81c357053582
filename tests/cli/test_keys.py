"""`pagemeter keys`, a customer's commands, and the operator's `pagemeter key set`."""

import json
from functools import partial

import pytest

from pagemeter.accounts.rotation import OLD_SECRETS_MAX
from tests.fixtures.pdf import build_pdf
from tests.support.servers import eventually, pagemeter

pytestmark = pytest.mark.slow


@pytest.fixture
def run(server):
    return lambda key, *args, **options: pagemeter(*args, url=server.url, api_key=key, **options)


def test_an_owner_makes_changes_rotates_and_revokes_a_key(server, client, run):
    old = run(client.key, "keys", "create", "--name=CI", "--budget=7").stdout.strip()
    changed = run(client.key, "keys", "set", old, "--budget=none", "--role=member", "--json")
    expected = {"name": "CI", "role": "member", "budget": None}
    assert json.loads(changed.stdout).items() >= expected.items()
    new = run(client.key, "keys", "rotate", old[:13], "--grace-seconds=60").stdout.strip()
    assert [server.client(key).balance() for key in (old, new)] == ["1000", "1000"]
    assert run(new, "keys", "revoke", new).stdout == f"Revoked {old[:13]}.\n"
    listed = json.loads(run(client.key, "keys", "list", "--json").stdout)
    assert [bool(key["revoked_at"]) for key in listed] == [False, True]
    assert new not in server.logged


def test_the_last_owner_is_told_of_force_at_once(client, run):
    refused = run(client.key, "keys", "revoke", client.id)
    assert (refused.returncode, refused.stderr.endswith("add --force.\n")) == (1, True)


def test_an_owner_rotates_itself_in_two_steps(server, client, run):
    new = server.client(run(client.key, "keys", "rotate", client.id).stdout.strip())
    assert [key.get("/balance").status_code for key in (client, new)] == [401, 200]
    eventually(lambda: "old-secrets" in server.logged)
    for _ in range(OLD_SECRETS_MAX):
        rotated = new.post(f"/keys/{new.id}/rotate", json={"grace_seconds": 60})
    last = server.client(run(rotated.json()["api_key"], "keys", "rotate", new.id).stdout.strip())
    assert [key.get("/balance").status_code for key in (new, last)] == [401, 200]


def test_the_operator_is_told_of_an_owner_that_a_limit_leaves_out(server, client):
    operator = partial(pagemeter, "key", database_url=server.settings["database_url"])
    assert client.id in operator("create", client.name, "--budget=5").stderr
    assert operator("set", client.id, "--budget=5").stderr == ""


def test_the_operator_promotes_and_limits_a_key(server, client):
    key = server.key_from(client)
    options = "--role=owner", "--budget=5"
    pagemeter("key", "set", key.id, *options, database_url=server.settings["database_url"])
    assert server.key_from(key).get("/balance").json()["budget_left"] == "5"


def test_a_restricted_key_reads_within_its_budget(server, client, run, tmp_path):
    key = server.key_from(client, budget="13").key
    (tmp_path / "three.pdf").write_bytes(build_pdf(3))
    refused = run(key, "ocr", "three.pdf", cwd=tmp_path)
    assert "what is left of the key's budget, 13. Nothing was charged." in refused.stderr
    for args in (["ocr", "three.pdf", "--pages=1-2"], ["ledger"], ["statement"]):
        done = run(key, *args, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
    assert client.balance() == "987"
