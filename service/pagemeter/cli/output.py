"""Formats terminal output: tables, JSON and sanitized text."""

import json
import re
import sys
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pagemeter.errors import Problem

if TYPE_CHECKING:
    from pydantic import BaseModel

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Limit = Annotated[int, typer.Option(min=1, max=1000, help="How many to show.")]

# Control characters, which a terminal would obey, and the surrogates of undecodable file names.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b\x0d-\x1f\x7f-\x9f\ud800-\udfff]")


def command_group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


def one_line(name: object) -> str:
    return re.sub(r"[\t\n\f]", "\ufffd", printable(str(name)))


def with_cause(problem: Problem) -> str:
    """Include the internal cause, which the API hides from callers."""
    return f"{problem} ({problem.cause})" if problem.cause else str(problem)


def pluralize(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def print_json(value: object) -> None:
    typer.echo(json.dumps(value, indent=2))


def print_models(
    models: Sequence["BaseModel"], as_json: bool, exclude: set[str] | None = None
) -> None:
    rows = [model.model_dump(mode="json", exclude=exclude) for model in models]
    if as_json:
        print_json(rows)
    else:
        print_table(rows)


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    if rows := list(rows):
        cells = ([_cell(name, value) for name, value in row.items()] for row in rows)
        print_columns([[*map(_heading, rows[0])], *cells])
    else:
        typer.echo("None.")


def print_columns(rows: Sequence[Sequence[object]], right_aligned: Container[int] = ()) -> None:
    """Plain columns that never wrap or shorten, so that an id can be copied and `grep` works."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for index in range(len(rows[0])):
        table.add_column(justify="right" if index in right_aligned else "left")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    for line in Console(width=sys.maxsize).render_lines(table, pad=False):
        typer.echo("".join(segment.text for segment in line).rstrip())


def mention_older(cursor: object) -> None:
    if cursor:
        typer.echo(printable(f"For older ones, add --cursor {cursor}"), err=True)


def print_model(model: "BaseModel", as_json: bool) -> None:
    print_record(model.model_dump(mode="json"), as_json)


def print_record(row: Mapping[str, Any], as_json: bool) -> None:
    """A field that lists records, such as a receipt's lines, follows as a table."""
    if as_json:
        print_json(row)
        return
    tables = {k: v for k, v in row.items() if v and isinstance(v, list) and isinstance(v[0], dict)}
    print_columns([(_heading(k), _cell(k, v)) for k, v in row.items() if k not in tables])
    for rows in tables.values():
        typer.echo()
        print_table(rows)


def _heading(name: str) -> str:
    return name.removesuffix("_at").replace("_", " ").upper()


def _cell(name: str, value: object) -> str:
    if value is None or value == []:
        return "-"
    return str(value)[:19].replace("T", " ") if name.endswith("_at") else printable(str(value))
