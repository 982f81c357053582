"""A refusal tells a person what to write."""

import pytest

from tests.fixtures.pdf import build_pdf

WRONG = {"query": ("params", "a\0b"), "header": ("headers", "a\tb")}


def test_no_parameter_is_refused_with_a_pattern(server, client):
    callers = {"accountKey": client, "adminKey": server.admin()}
    refusals = 0
    for path, operations in client.get("/openapi.json").json()["paths"].items():
        for method, operation in operations.items():
            schemes = [name for each in operation["security"] for name in each if name in callers]
            for parameter in operation["parameters"] if schemes and "{" not in path else ():
                if "pattern" in parameter["schema"] or parameter["schema"].get("format") == "uuid":
                    place, value = WRONG[parameter["in"]]
                    wrong = {place: {parameter["name"]: value}}
                    refusal = callers[schemes[0]].request(method, path, **wrong).json()
                    message = refusal.get("message") or refusal["detail"]
                    assert not set(message) & set("^$[]{}\\"), message
                    assert "expected form" not in message
                    refusals += refusal["code"] == "invalid_request"
    assert refusals > 20


@pytest.mark.parametrize("name", ["Acme Corp", "a" * 101, ""])
def test_a_bad_name_gets_a_hint(server, name):
    refusal = server.admin().post("/admin/accounts", json={"name": name})
    assert refusal.json()["detail"].endswith("as in acme-corp")


def test_a_languages_name_gets_a_hint(client):
    refusal = client.post("/quote?language=Russian", content=build_pdf(1))
    assert "such as ru for Russian" in refusal.json()["detail"]


def test_a_size_limit_is_not_given_in_bytes(server):
    refusal = server.admin().post("/admin/accounts", content=b" " * 70_000)
    assert refusal.json()["detail"] == "This body may be at most 64 KiB."
