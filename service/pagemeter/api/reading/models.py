"""The models that a request may name, and the price of extraction."""

from pydantic import BaseModel, Field

from pagemeter.accounts.authentication import Caller
from pagemeter.api.http.auth import ACCOUNT
from pagemeter.api.http.routing import Routes
from pagemeter.api.services import Service
from pagemeter.credits import Millicredits

routes = Routes("Reading")


class OfferedModel(BaseModel):
    name: str = Field(description="Send it as `?model=`.")
    price_per_page: Millicredits = Field(description="Added for each page that it helps to read.")


class OfferedExtraction(BaseModel):
    price_per_page: Millicredits = Field(description="Added for each page that fields come from.")
    takes_schemas: bool = Field(description="False: it has only `?extract=`.")


class OfferedModels(BaseModel):
    models: list[OfferedModel]
    extraction: OfferedExtraction


@routes.add("GET", "/models", ACCOUNT, response=OfferedModels)
async def list_models(service: Service, caller: Caller) -> OfferedModels:
    """Your prices for extraction, and for the models that read handwriting and formulas."""
    admission = service.pipeline.admission
    rates = {name: admission.model_rate(caller, name) for name in admission.rereader.prices}
    models = [OfferedModel(name=n, price_per_page=r.price_millicredits) for n, r in rates.items()]
    extractor = admission.extractor
    extraction = OfferedExtraction(
        price_per_page=extractor.rate(caller).price_millicredits,
        takes_schemas=bool(extractor.model),
    )
    return OfferedModels(models=models, extraction=extraction)
