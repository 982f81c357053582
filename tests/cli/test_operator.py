"""The operator's commands, run beside a live server."""

import json
import socket

import pytest

from tests.support.servers import pagemeter, problem

pytestmark = pytest.mark.slow


@pytest.fixture
def run(server):
    def run(*args):
        done = pagemeter(*args, **server.settings)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_an_account_from_creation_to_revocation(server, run):
    created = run(
        "account", "create", "acme", "--credits=10", "--price=2", "--concurrency=3", "--json"
    )
    client = server.client(json.loads(created)["api_key"])
    assert client.get("/balance").json() == {
        "key_id": client.id,
        "role": "owner",
        "account": "acme",
        "balance": "10",
        "price_per_page": "2",
        "max_document_bytes": 50 * 1024 * 1024,
        "offers_pdf": True,
        "expiring": [],
        "shortfall": "0",
        "suspended": False,
        "suspended_for_shortfall": False,
    }

    assert "has 12.5" in run("credit", "acme", "2.5", "--reference=pay-1")
    assert "already applied" in run("credit", "acme", "2.5", "--reference=pay-1")
    run("credit", "acme", "-0.5", "--adjust", "--reason=typo")
    assert (client.balance(), client.movements()) == ("12", [("adjustment", "-0.5", "typo")])

    changed = json.loads(run("account", "set", "acme", "--price=none", "--json"))
    assert (changed["price_per_page"], changed["concurrency"]) == (None, 3)
    assert client.get("/balance").json()["price_per_page"] == "6.5"
    assert ["acme", "12"] in [line.split()[:2] for line in run("account", "list").splitlines()]

    second = server.client(run("key", "create", "acme").strip())
    first_id, _ = (key["id"] for key in json.loads(run("key", "list", "acme", "--json")))
    run("key", "revoke", first_id)
    assert problem(client.get("/balance")) == (401, "unauthorized")
    assert second.balance() == "12"


@pytest.mark.parametrize(
    ("args", "said"),
    [
        ("account create NAME", "already exists"),
        ("account create a/b", "NAME: use up to"),
        ("account show nobody", "No account is named 'nobody'"),
        ("credit NAME ten", "AMOUNT: write credits as a decimal"),
        ("credit NAME -5", "add --adjust"),
        ("credit NAME -5000 --adjust", "balance is only 1000"),
        ("credit NAME", "Missing argument"),
        ("key create", "name or --admin"),
        ("key revoke pm_0", "No key"),
        ("serv", "No such command"),
    ],
)
def test_a_mistake_gets_one_line(server, client, args, said):
    assert_one_line(pagemeter(*args.replace("NAME", client.name).split(), **server.settings), said)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"price_per_page": "cheap"}, "PAGEMETER_PRICE_PER_PAGE"),
        ({"database_url": "mysql://u:hunter2@localhost/db"}, "must start with postgres://"),
        ({"database_url": "postgres://u:hunter2/x@localhost/db"}, "percent-encoded"),
        ({"database_url": "postgres://u:hunter2@/db?host=/nowhere"}, "Cannot reach the database"),
        ({"data_dir": "/dev/null/data"}, "PAGEMETER_DATA_DIR"),
    ],
)
def test_a_bad_setting_gets_one_line_and_no_password(settings, said):
    done = pagemeter("migrate", **settings)
    assert_one_line(done, said)
    assert "hunter2" not in done.stderr


def test_a_taken_port_is_found_before_anything_is_created(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = pagemeter("serve", "--port", taken.getsockname()[1], data_dir=tmp_path)
    assert_one_line(done, "Address already in use")
    assert list(tmp_path.iterdir()) == []


def assert_one_line(done, said):
    assert done.returncode != 0
    [line] = done.stderr.splitlines()
    assert said in line
