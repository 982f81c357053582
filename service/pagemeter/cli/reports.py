"""Prints a monthly report as a table, CSV or JSON."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer
from typer import Option

from pagemeter.cli.output import print_json, print_table

AsCsv = Annotated[bool, Option("--csv", help="Print CSV.")]
MonthOption = Annotated[
    str | None, Option(metavar="YYYY-MM", help="In UTC; the current month by default.")
]


def print_report(
    report: Mapping[str, Any],
    to_rows: Callable[[Mapping[str, Any]], list[Mapping[str, Any]]],
    as_csv: bool,
    as_json: bool,
) -> None:
    from pagemeter.export import statements

    if as_csv:
        typer.echo(statements.as_csv(to_rows(report)).encode(), nl=False)
    elif as_json:
        print_json(report)
    else:
        print_table(to_rows(report))
