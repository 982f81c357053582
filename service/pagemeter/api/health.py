"""Liveness and readiness probes."""

from typing import Literal

from pydantic import BaseModel

from pagemeter.api.http.auth import PUBLIC
from pagemeter.api.http.routing import Routes
from pagemeter.api.services import Service
from pagemeter.errors import Code

routes = Routes("Probes")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@routes.add("GET", "/healthz", PUBLIC, response=Health)
async def health(service: Service) -> Health:
    """The process is alive."""
    return Health()


@routes.add("GET", "/readyz", PUBLIC, response=Health, errors=[Code.UNAVAILABLE])
async def readiness(service: Service) -> Health:
    """The process can serve: its engine has started and the database answers."""
    await service.database.ping()
    return Health()
