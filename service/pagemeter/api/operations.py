"""Routes for whatever runs and watches the service."""

from typing import Literal

from pydantic import BaseModel

from pagemeter.api.routing import Routes
from pagemeter.api.services import Service

routes = Routes("Probes")


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@routes.add("GET", "/healthz", answer=Health)
async def health() -> Health:
    """The process is alive."""
    return Health()


@routes.add("GET", "/readyz", answer=Health)
async def readiness(service: Service) -> Health:
    """The process can serve: its engine has started and the database answers."""
    await service.database.ping()
    return Health()
