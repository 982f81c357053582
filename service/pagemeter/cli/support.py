"""The operator's month-end commands: `usage`, `account statement` and `charge`."""

from typing import TYPE_CHECKING, Annotated
from uuid import UUID

import typer
from typer import Option

from pagemeter.cli.output import AsJson, command_group, print_model, print_models
from pagemeter.cli.reports import AsCsv, MonthOption, print_report

if TYPE_CHECKING:
    from pagemeter.db import Connection

app = command_group("Show any charge, and credit one back.")


def usage(month: MonthOption = None, as_csv: AsCsv = False, as_json: AsJson = False) -> None:
    """Show a month's balances and totals for every account, and what each model cost."""
    from pagemeter.billing import statements
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options
    from pagemeter.export.statements import usage_rows

    query = validate_options(statements.UsageQuery, month=month)
    report = run_in_transaction(lambda tx: statements.monthly_usage(tx, query), "REPEATABLE READ")
    print_report(report.model_dump(mode="json"), usage_rows, as_csv, as_json)
    if report.by_model and not (as_csv or as_json):
        typer.echo()
        print_models(report.by_model, as_json=False)


def statement(
    name: str, month: MonthOption = None, as_csv: AsCsv = False, as_json: AsJson = False
) -> None:
    """Show an account's statement for a month."""
    from pagemeter.accounts import accounts
    from pagemeter.billing import statements
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options
    from pagemeter.db.scope import Scope
    from pagemeter.export.statements import statement_rows

    query = validate_options(statements.Month, month=month)

    async def read(tx: "Connection") -> statements.Statement:
        account = await accounts.get(tx, name, include_erased=True)
        return await statements.statement(tx, Scope(account.id), name, query)

    report = run_in_transaction(read, "REPEATABLE READ")
    print_report(report.model_dump(mode="json"), statement_rows, as_csv, as_json)


@app.command()
def show(charge_id: UUID, as_json: AsJson = False) -> None:
    """Show a charge's receipt."""
    from pagemeter.billing import support
    from pagemeter.cli.database import run_in_transaction

    print_model(run_in_transaction(lambda tx: support.get_receipt(tx, charge_id)), as_json)


@app.command()
def credit(
    charge_id: UUID,
    reason: Annotated[str | None, Option(help="A note, which the customer sees.")] = None,
) -> None:
    """Credit a settled charge back, once."""
    from pagemeter.billing import support
    from pagemeter.cli.database import run_in_transaction
    from pagemeter.cli.validation import validate_options
    from pagemeter.credits import format_credits

    request = validate_options(support.CreditBack, reason=reason)
    entry, is_new = run_in_transaction(lambda tx: support.credit_back(tx, charge_id, request))
    done = "Credited back" if is_new else "Already credited back"
    typer.echo(f"{done}: {format_credits(entry.amount)} credits.")
