"""What `pagemeter key` and `pagemeter keys` share."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Final, Literal

import typer
from typer import Option

from pagemeter.cli.output import print_json, print_table, printable

Name = Annotated[str | None, Option(help="What the key is for.")]
Role = Annotated[Literal["owner", "member", "restricted"] | None, Option(help="What it may do.")]
ExpiresAt = Annotated[
    str | None, Option(metavar="TIME", help="When it stops working, in UTC by default; or none.")
]
Budget = Annotated[str | None, Option(metavar="CREDITS", help="The most it may spend, or none.")]
BudgetPeriod = Annotated[
    str | None, Option(metavar="PERIOD", help="total (the default), day or month.")
]

# `show` and `--json` give these.
_NOT_LISTED: Final = {"rotated_at", "operator_budget", "operator_expires_at", "limited_by"}


def given_settings(**options: str | None) -> dict[str, str | None]:
    """The options that were given. The word "none" clears a budget or an expiry."""
    return {
        name: None if value == "none" and name in ("budget", "expires_at") else value
        for name, value in options.items()
        if value is not None
    }


def print_keys(keys: Sequence[Mapping[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(keys)
    else:
        print_table({k: v for k, v in key.items() if k not in _NOT_LISTED} for key in keys)


def print_new_key(key: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(key)
    else:
        typer.echo(printable(key["api_key"]))
