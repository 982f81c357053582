"""How a handler's signature is read."""

from uuid import UUID

import pytest
from pydantic import BaseModel

from pagemeter.api.http.auth import PUBLIC
from pagemeter.api.http.parameters import Body, NoOptions, Path, Query, Source
from pagemeter.api.http.routing import Routes
from tests.fixtures.pdf import build_pdf
from tests.support.servers import problem


def test_the_annotation_chooses_the_source_whatever_the_name():
    routes = Routes("Test")

    @routes.add("POST", "/things/{body}", PUBLIC)
    async def handler(
        service, *, query: Body[NoOptions], id: Query[NoOptions], body: Path[UUID]
    ): ...

    sources = [(parameter.name, parameter.source) for parameter in routes[0].parameters]
    assert sources == [("body", Source.PATH), ("id", Source.QUERY), ("query", Source.BODY)]


def test_a_parameter_without_a_source_fails_when_the_route_is_declared():
    async def handler(service, *, query: NoOptions): ...

    with pytest.raises(TypeError, match="`query` must be annotated"):
        Routes("Test").add("GET", "/things", PUBLIC)(handler)


def test_a_route_without_a_query_refuses_one(client):
    assert client.get("/balance").status_code == 200
    assert client.get("/balance?pages=1").status_code == 400


def test_a_model_that_would_ignore_a_field_fails_when_the_route_is_declared():
    class Lenient(BaseModel):
        pass

    async def handler(service, *, body: Body[Lenient]): ...

    with pytest.raises(AssertionError, match="Lenient would ignore"):
        Routes("Test").add("POST", "/things", PUBLIC)(handler)


def test_a_route_without_a_body_refuses_one(server, client):
    admin, keys = server.admin(), f"/admin/accounts/{client.name}/keys"
    for body in (b'{"colour": "5"}', b"budget=5", iter([b"budget=5"])):
        assert problem(admin.post(keys, content=body)) == (400, "invalid_request")
    assert len(admin.get(keys).json()["keys"]) == 1
    assert admin.post(keys, json={}).status_code == 201
    assert client.request("GET", "/ledger", json={"limit": 1}).status_code == 400


def test_a_form_field_is_given_only_once(client):
    form = {"data": {"expiry": ["1", "2"]}, "files": {"file": build_pdf(1)}}
    assert "only once" in client.post("/v1/files", **form).json()["message"]
