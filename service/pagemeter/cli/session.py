"""What the commands that work on the database share."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from pagemeter.db import Connection, open_database
from pagemeter.errors import SetupError, explain
from pagemeter.settings import load_settings

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)


def transact(work: Callable[[Connection], Awaitable[T]], isolation: str = "READ COMMITTED") -> T:
    async def run() -> T:
        async with (
            open_database(load_settings()) as database,
            database.transaction(isolation, timeout=None) as tx,
        ):
            return await work(tx)

    return asyncio.run(run())


def checked(model: type[Model], **options: object) -> Model:
    """Validate the options that were given. The word "none" clears one."""
    given = {name: value for name, value in options.items() if value is not None}
    cleared = {name: None for name in given if given[name] == "none" and name in _CLEARABLE}
    try:
        return model.model_validate(given | cleared)
    except ValidationError as error:
        raise SetupError(explain(error, lambda name: name.replace("_", " "))) from None


_CLEARABLE = ("price_per_page", "webhook_url")
