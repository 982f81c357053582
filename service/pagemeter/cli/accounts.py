"""`pagemeter account` and `pagemeter credit`."""

import re
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from pagemeter.cli.output import AsJson, command_group, print_json, print_model, print_models
from pagemeter.errors import SetupError

if TYPE_CHECKING:
    from pagemeter.accounts.accounts import Account
    from pagemeter.db import Connection

app = command_group("Create, list, change and erase accounts.")

Price = Annotated[
    str | None, Option(metavar="CREDITS", help="Per page; 'none' uses the server's price.")
]
ModelPrice = Annotated[
    str | None,
    Option(metavar="CREDITS", help="Added for a page that a model helped; 'none' uses its price."),
]
ExtractionPrice = Annotated[
    str | None,
    Option(metavar="CREDITS", help="Added per page for extraction; 'none' uses the server's."),
]
Concurrency = Annotated[int | None, Option(help="Requests in flight at once; 8 by default.")]
WebhookUrl = Annotated[
    str | None, Option(metavar="URL", help="Where to send events; 'none' stops them.")
]
LowBalance = Annotated[
    str | None, Option(metavar="CREDITS", help="Send an event below this; 100 by default.")
]
MonthlyCredits = Annotated[
    str | None, Option(metavar="CREDITS", help="Granted each UTC month, until its end; 0 stops it.")
]


@app.command()
def create(
    name: str,
    credits: Annotated[str, Option(metavar="AMOUNT", help="The opening balance.")] = "0",
    price: Price = None,
    model_price: ModelPrice = None,
    extraction_price: ExtractionPrice = None,
    concurrency: Concurrency = None,
    webhook_url: WebhookUrl = None,
    low_balance: LowBalance = None,
    monthly_credits: MonthlyCredits = None,
    as_json: AsJson = False,
) -> None:
    """Create an account, and print its first key."""
    from pagemeter.billing import onboarding
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options

    new = validate_options(
        onboarding.NewAccount,
        "name",
        name=name,
        credits=credits,
        price_per_page=price,
        model_price_per_page=model_price,
        extraction_price_per_page=extraction_price,
        concurrency=concurrency,
        webhook_url=webhook_url,
        low_balance=low_balance,
        monthly_credits=monthly_credits,
    )
    opened = run_in_transaction(lambda tx: onboarding.open_account(tx, new), may_create=True)
    shown = opened.model_dump(mode="json")
    if as_json:
        print_json(shown)
    else:
        typer.echo(f"Created {name} with {shown['balance']} credits. Its key is shown only now:")
        typer.echo(opened.api_key)
        if opened.webhook_secret:
            typer.echo(f"Its webhooks are signed with {opened.webhook_secret}")


@app.command("list")
def list_accounts(
    search: Annotated[str | None, Option(help="A part of the name, in any case.")] = None,
    suspended: Annotated[bool, Option("--suspended", help="Only suspended accounts.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the accounts."""
    from pagemeter.accounts import accounts
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options

    query = validate_options(accounts.AccountQuery, search=search, suspended=suspended or None)
    print_models(
        run_in_transaction(lambda tx: accounts.search(tx, query)).accounts,
        as_json,
        exclude={"webhook_url", "webhook_secret", "webhook_disabled_at", "suspended_for_shortfall"},
    )


@app.command()
def show(name: str, as_json: AsJson = False) -> None:
    """Show an account's balance and settings."""
    from pagemeter.accounts import accounts
    from pagemeter.cli.database import run_in_transaction

    print_model(run_in_transaction(lambda tx: accounts.get(tx, name)), as_json)


@app.command("set")
def set_settings(
    name: str,
    price: Price = None,
    model_price: ModelPrice = None,
    extraction_price: ExtractionPrice = None,
    concurrency: Concurrency = None,
    webhook_url: WebhookUrl = None,
    low_balance: LowBalance = None,
    monthly_credits: MonthlyCredits = None,
    as_json: AsJson = False,
) -> None:
    """Change an account's settings."""
    account = _change(
        name,
        price_per_page=price,
        model_price_per_page=model_price,
        extraction_price_per_page=extraction_price,
        concurrency=concurrency,
        webhook_url=webhook_url,
        low_balance=low_balance,
        monthly_credits=monthly_credits,
    )
    print_model(account, as_json)


@app.command()
def suspend(
    name: str, reason: Annotated[str | None, Option(help="A note that only admins see.")] = None
) -> None:
    """Stop an account from starting new work."""
    _change(name, suspended=True, suspension_reason=reason)
    typer.echo(f"Suspended {name}.")


@app.command()
def resume(name: str) -> None:
    """End an account's suspension."""
    _change(name, suspended=False)
    typer.echo(f"Resumed {name}.")


@app.command()
def erase(name: str, yes: Annotated[bool, Option("--yes", help="Do not ask.")] = False) -> None:
    """Remove an account's keys, data and name for good. Its amounts stay in the ledger."""
    from pagemeter.accounts import accounts
    from pagemeter.billing import erasure
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.credits import format_credits

    if not yes:
        balance = format_credits(run_in_transaction(lambda tx: accounts.get(tx, name)).balance)
        question = f"Erase {name}, which has {balance} credits? This cannot be undone."
        try:
            typer.confirm(question, abort=True)
        except typer.Abort:
            raise SetupError("Nothing was erased.") from None
    run_in_transaction(lambda tx: erasure.erase(tx, name))
    typer.echo(f"Erased {name}.")


@app.command()
def rotate_webhook_secret(
    name: str,
    overlap_hours: Annotated[
        float | None, Option(help="How long the old secret signs too; 24 by default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Replace an account's webhook secret, and print the new one."""
    from pagemeter.accounts import accounts
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options

    rotation = validate_options(accounts.Rotation, overlap_hours=overlap_hours)
    account = run_in_transaction(lambda tx: accounts.rotate_webhook_secret(tx, name, rotation))
    print_model(account, as_json)


def credit(
    name: str,
    amount: str,
    reference: Annotated[str | None, Option(help="A payment's id. It is applied once.")] = None,
    adjust: Annotated[
        bool, Option("--adjust", help="A correction, which may be negative.")
    ] = False,
    reason: Annotated[str | None, Option(help="A note, which the customer sees.")] = None,
    category: Annotated[str | None, Option(help="paid (the default) or promotional.")] = None,
    expires_at: Annotated[
        str | None, Option(metavar="TIME", help="When what is left expires; UTC by default.")
    ] = None,
) -> None:
    """Add credits to an account."""
    from pagemeter.accounts import accounts
    from pagemeter.billing import ledger
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options
    from pagemeter.credits import format_credits

    if re.match(r"-\d", amount) and not adjust:
        raise SetupError("A grant adds credits. To take some away, add --adjust.")
    kind = "adjustment" if adjust else "grant"
    entry = validate_options(
        ledger.Credit,
        "amount",
        amount=amount,
        kind=kind,
        reference=reference,
        reason=reason,
        category=category,
        expires_at=expires_at,
    )

    async def post(tx: "Connection") -> tuple[bool, "Account"]:
        _, is_new = await ledger.post(tx, (await accounts.get(tx, name)).id, entry)
        return is_new, await accounts.get(tx, name)

    is_new, account = run_in_transaction(post)
    done = "Done." if is_new else "That reference was already applied."
    typer.echo(f"{done} {name} has {format_credits(account.balance)} credits.")


def _change(name: str, **options: object) -> "Account":
    from pagemeter.accounts import accounts
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options

    changes = validate_options(accounts.AccountChanges, **options)
    if not changes.model_fields_set:
        raise typer.BadParameter("give at least one option to set")
    return run_in_transaction(lambda tx: accounts.change(tx, name, changes))
