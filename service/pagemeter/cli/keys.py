"""`pagemeter key`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pagemeter.cli.key_options import (
    Budget,
    BudgetPeriod,
    ExpiresAt,
    Name,
    Role,
    given_settings,
    print_keys,
    print_new_key,
)
from pagemeter.cli.output import AsJson, command_group, print_model

if TYPE_CHECKING:
    from pagemeter.accounts.key_models import Key
    from pagemeter.db import Connection

app = command_group("As the operator, create, find, change and revoke any API key.")

AccountName = Annotated[str | None, Argument(help="The account.")]
IdOrKey = Annotated[str, Argument(help="The key's id, which is its prefix, or the key itself.")]


@app.command()
def create(
    account: AccountName = None,
    admin: Annotated[bool, Option("--admin", help="Make an admin key instead.")] = False,
    name: Name = None,
    role: Role = "member",
    expires_at: ExpiresAt = None,
    budget: Budget = None,
    budget_period: BudgetPeriod = None,
    as_json: AsJson = False,
) -> None:
    """Make a key and print it, this once."""
    from pagemeter.accounts import accounts, key_models, keys
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_fields

    if admin == (account is not None):
        raise typer.BadParameter("give either an account's name or --admin")
    given = given_settings(
        name=name, role=role, expires_at=expires_at, budget=budget, budget_period=budget_period
    )
    settings = validate_fields(key_models.KeySettings, given)

    async def make(tx: "Connection") -> key_models.NewKey:
        owner = None if account is None else await accounts.get(tx, account)
        made = await keys.create(tx, owner, settings)
        await _warn_of_unlimited_owners(tx, made)
        return made

    print_new_key(run_in_transaction(make, may_create=admin).model_dump(mode="json"), as_json)


@app.command("list")
def list_keys(name: AccountName = None, as_json: AsJson = False) -> None:
    """List keys by their ids. A key with no account is an admin key."""
    from pagemeter.accounts import accounts, key_models, keys
    from pagemeter.cli.database import run_in_transaction

    async def find(tx: "Connection") -> list[key_models.Key]:
        return await keys.list_all(tx, None if name is None else await accounts.get(tx, name))

    print_keys([key.model_dump(mode="json") for key in run_in_transaction(find)], as_json)


@app.command()
def show(key: IdOrKey, as_json: AsJson = False) -> None:
    """Find a key, and show its account and what it has spent."""
    from pagemeter.accounts import keys
    from pagemeter.cli.database import run_in_transaction

    print_model(run_in_transaction(lambda tx: keys.get(tx, key)), as_json)


@app.command("set")
def change(
    key: IdOrKey,
    name: Name = None,
    role: Role = None,
    expires_at: ExpiresAt = None,
    budget: Budget = None,
    as_json: AsJson = False,
) -> None:
    """Change the settings that are given. A budget or an expiry also binds the keys it makes."""
    from pagemeter.accounts import key_models, keys
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_fields

    given = given_settings(name=name, role=role, expires_at=expires_at, budget=budget)
    changes = validate_fields(key_models.KeyChanges, given)

    async def apply(tx: "Connection") -> key_models.Key:
        changed = await keys.change(tx, key, changes)
        await _warn_of_unlimited_owners(tx, changed)
        return changed

    print_model(run_in_transaction(apply), as_json)


@app.command()
def revoke(key: IdOrKey) -> None:
    """Stop a key from working."""
    from pagemeter.accounts import keys
    from pagemeter.cli.database import run_in_transaction

    typer.echo(f"Revoked {run_in_transaction(lambda tx: keys.revoke(tx, key)).id}.")


async def _warn_of_unlimited_owners(db: "Connection", key: "Key") -> None:
    from pagemeter.accounts import keys

    if key.limiting_ids and (owners := await keys.unlimited_owners(db, key.account)):
        typer.echo(
            "This does not cap the account, since owners with no limit can spend and make keys: "
            f"{', '.join(owners)}.",
            err=True,
        )
