"""`pagemeter key`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pagemeter.cli.output import AsJson, command_group, print_json, print_model, print_models

if TYPE_CHECKING:
    from pagemeter.db import Connection

app = command_group("Create, find, list and revoke API keys.")

AccountName = Annotated[str | None, Argument(help="The account.")]
IdOrKey = Annotated[str, Argument(help="The key's id, which is its prefix, or the key itself.")]


@app.command()
def create(
    account: AccountName = None,
    admin: Annotated[bool, Option("--admin", help="Make an admin key instead.")] = False,
    name: Annotated[str | None, Option(help="What the key is for.")] = None,
    expires_at: Annotated[
        str | None, Option(metavar="TIME", help="When it stops working; UTC by default.")
    ] = None,
    budget: Annotated[str | None, Option(metavar="CREDITS", help="The most it may spend.")] = None,
    budget_period: Annotated[
        str | None, Option(metavar="PERIOD", help="total (the default), day or month.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    from pagemeter.accounts import accounts, keys
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options

    if admin == (account is not None):
        raise typer.BadParameter("give either an account's name or --admin")
    settings = validate_options(
        keys.KeySettings,
        name=name,
        expires_at=expires_at,
        budget=budget,
        budget_period=budget_period,
    )

    async def make(tx: "Connection") -> keys.NewKey:
        owner = None if account is None else await accounts.get(tx, account)
        return await keys.create(tx, owner, settings)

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
def show(key: IdOrKey, as_json: AsJson = False) -> None:
    """Find a key, and show its account and what it has spent."""
    from pagemeter.accounts import keys
    from pagemeter.cli.database import run_in_transaction

    print_model(run_in_transaction(lambda tx: keys.get(tx, key)), as_json)


@app.command()
def revoke(key: IdOrKey) -> None:
    """Stop a key from working."""
    from pagemeter.accounts import keys
    from pagemeter.cli.database import run_in_transaction

    typer.echo(f"Revoked {run_in_transaction(lambda tx: keys.revoke(tx, key)).id}.")
