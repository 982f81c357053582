"""How a handler's signature is read."""

from uuid import UUID

import pytest

from pagemeter.api.auth import PUBLIC
from pagemeter.api.parameters import Body, NoOptions, Path, Query, Source
from pagemeter.api.routing import Routes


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
