"""Validates a command's options with the same models as the API."""

from collections.abc import Mapping
from typing import Final, TypeVar

from pydantic import BaseModel, ValidationError

from pagemeter.cli.flags import name_flags
from pagemeter.errors import SetupError, explain

Model = TypeVar("Model", bound=BaseModel)

_CLEARABLE: Final = (
    "price_per_page",
    "model_price_per_page",
    "extraction_price_per_page",
    "webhook_url",
)


def validate_options(model: type[Model], /, *arguments: str, **options: object) -> Model:
    """Validate the options that were given. The word "none" clears one.

    `arguments` names those that the command takes by position.
    """
    given = {name: value for name, value in options.items() if value is not None}
    cleared = {name: None for name in given if given[name] == "none" and name in _CLEARABLE}
    return validate_fields(model, given | cleared, *arguments)


def validate_fields(model: type[Model], fields: Mapping[str, object], *arguments: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise SetupError(name_flags(explain(error), arguments)) from None
