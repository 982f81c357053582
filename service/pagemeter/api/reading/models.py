"""The models that a request may name."""

from pydantic import BaseModel, Field

from pagemeter.accounts.keys import Caller
from pagemeter.api.http.auth import ACCOUNT
from pagemeter.api.http.routing import Routes
from pagemeter.api.services import Service
from pagemeter.credits import Millicredits

routes = Routes("Reading")


class OfferedModel(BaseModel):
    name: str = Field(description="Send it as `?model=`.")
    price_per_page: Millicredits = Field(description="Added for each page that it helps to read.")


class OfferedModels(BaseModel):
    models: list[OfferedModel]


@routes.add("GET", "/models", ACCOUNT, response=OfferedModels)
async def list_models(service: Service, caller: Caller) -> OfferedModels:
    """The models that can read handwriting, unknown scripts and formulas, at your prices."""
    admission = service.pipeline.admission
    rates = {name: admission.model_rate(caller, name) for name in admission.rereader.models}
    return OfferedModels(
        models=[OfferedModel(name=n, price_per_page=r.price_millicredits) for n, r in rates.items()]
    )
