"""`pagemeter topup`: `buy` and `history` for a customer, and the rest for the operator."""

from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer
from typer import Argument, Option

from pagemeter.cli.client.calls import call, to_query
from pagemeter.cli.output import (
    AsJson,
    Limit,
    command_group,
    mention_older,
    pluralize,
    print_json,
    print_models,
    print_table,
    printable,
)
from pagemeter.errors import SetupError

if TYPE_CHECKING:
    from datetime import datetime

    from pagemeter.billing.payments.topups import TopUp
    from pagemeter.db import Connection

app = command_group("Buy credits through Stripe, and see top-ups and their shortfalls.")

Shortfall = Annotated[bool, Option("--shortfall", help="Only those that have a shortfall.")]
Cursor = Annotated[UUID | None, Option(metavar="ID", help="Only those older than this top-up.")]


@app.command()
def buy(credits: str, as_json: AsJson = False) -> None:
    """Print a link at which to buy credits for the account behind PAGEMETER_API_KEY."""
    topup = call("POST", "/topups", json={"credits": credits}).json()
    if as_json:
        print_json(topup)
    else:
        price = f"{topup['amount']} {topup['currency'].upper()}"
        typer.echo(printable(f"Pay {price} for {topup['credits']} credits at:\n{topup['url']}"))
        if topup.get("mode") == "test":
            typer.echo("Test mode: these credits expire once payments are live.", err=True)


@app.command()
def history(
    shortfall: Shortfall = False, limit: Limit = 100, cursor: Cursor = None, as_json: AsJson = False
) -> None:
    """Show the top-ups of the account behind PAGEMETER_API_KEY, newest first."""
    query = to_query(shortfall=shortfall, limit=limit, cursor=cursor)
    page = call("GET", "/topups", params=query).json()
    (print_json if as_json else print_table)(page["topups"])
    mention_older(page["next"])


@app.command("list")
def list_topups(
    name: Annotated[str | None, Argument(help="The account; all by default.")] = None,
    shortfall: Shortfall = False,
    limit: Limit = 100,
    cursor: Cursor = None,
    as_json: AsJson = False,
) -> None:
    """List top-ups from the database, newest first."""
    from pagemeter.accounts import accounts
    from pagemeter.billing.payments import topups
    from pagemeter.cli.database import run_in_transaction

    query = topups.TopUpQuery(shortfall=shortfall, limit=limit, cursor=cursor)

    async def find(tx: "Connection") -> topups.TopUpPage:
        account_id = None if name is None else (await accounts.get(tx, name)).id
        return await topups.read(tx, account_id, query)

    page = run_in_transaction(find)
    print_models(page.topups, as_json)
    mention_older(page.next)


@app.command()
def waive(topup_id: Annotated[UUID, Argument(metavar="ID")]) -> None:
    """Write off a top-up's shortfall."""
    from pagemeter.billing.payments import reconcile
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.credits import format_credits

    topup = run_in_transaction(lambda tx: reconcile.waive(tx, topup_id))
    typer.echo(f"{format_credits(topup.waived)} credits are written off for {topup.account}.")


@app.command("reconcile")
def reconcile_topups(
    since: Annotated[
        str | None, Option(metavar="TIME", help="Only those started since then; UTC by default.")
    ] = None,
) -> None:
    """Read the top-ups from Stripe, and book whatever its webhooks did not report."""
    import asyncio

    from pagemeter.billing.payments.topups import ReconcileOptions
    from pagemeter.cli.validation import validate_options
    from pagemeter.observability.logs import configure_logging

    options = validate_options(ReconcileOptions, since=since)
    configure_logging()
    asyncio.run(_reconcile(options.since))


async def _reconcile(since: "datetime | None") -> None:
    from pagemeter.billing.payments.service import open_payments
    from pagemeter.db.migrate import require_current
    from pagemeter.db.startup import connect_database
    from pagemeter.settings import load_settings

    settings = load_settings()
    if settings.stripe_key is None:
        raise SetupError("Top-ups are off. Set the servers' PAGEMETER_STRIPE_ variables here too.")
    read = changed = missing = 0
    async with connect_database(settings) as database:
        await require_current(database)
        async with open_payments(database, settings) as payments:
            assert payments
            async for before, after in payments.reconcile_all(since):
                read += after is not None
                if after is None:
                    missing += 1
                    typer.echo(f"{before.id} {before.account}: Stripe has no such payment")
                elif changes := _describe_changes(before, after):
                    changed += 1
                    typer.echo(f"{before.id} {before.account}: {changes}")
    typer.echo(f"Read {pluralize(read, 'top-up')} from Stripe, and changed {changed:,}.")
    if missing:
        raise SetupError(f"Stripe lacks {missing:,}, which another account or mode must have made.")


def _describe_changes(before: "TopUp", after: "TopUp") -> str:
    old, new = (
        each.model_dump(mode="json", exclude={"payment_intent"}) for each in (before, after)
    )
    return ", ".join(f"{name} {value}" for name, value in new.items() if value != old[name])
