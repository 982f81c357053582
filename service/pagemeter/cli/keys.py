"""`pagemeter key`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pagemeter.cli.output import AsJson, command_group, print_json, print_models

if TYPE_CHECKING:
    from pagemeter.db import Connection

app = command_group("Create, list and revoke API keys.")

AccountName = Annotated[str | None, Argument(help="The account.")]


@app.command()
def create(
    name: AccountName = None,
    admin: Annotated[bool, Option("--admin", help="Make an admin key instead.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    from pagemeter.accounts import accounts, keys
    from pagemeter.cli.database import run_in_transaction

    if admin == (name is not None):
        raise typer.BadParameter("give either an account's name or --admin")

    async def make(tx: "Connection") -> keys.NewKey:
        return await keys.create(tx, None if name is None else await accounts.get(tx, name))

    key = run_in_transaction(make, may_create=admin)
    if as_json:
        print_json(key.model_dump(mode="json"))
    else:
        typer.echo(key.api_key)


@app.command("list")
def list_keys(name: AccountName = None, as_json: AsJson = False) -> None:
    """List keys by their ids. A key with no account is an admin key."""
    from pagemeter.accounts import accounts, keys
    from pagemeter.cli.database import run_in_transaction

    async def find(tx: "Connection") -> list[keys.Key]:
        return await keys.list_all(tx, None if name is None else await accounts.get(tx, name))

    print_models(run_in_transaction(find), as_json)


@app.command()
def revoke(key: Annotated[str, Argument(help="The key's id, or the key itself.")]) -> None:
    """Stop a key from working."""
    from pagemeter.accounts import keys
    from pagemeter.cli.database import run_in_transaction

    typer.echo(f"Revoked {run_in_transaction(lambda tx: keys.revoke(tx, key)).id}.")
